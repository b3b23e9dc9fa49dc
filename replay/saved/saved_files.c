#include "replay/saved/saved_files.h"

#include "base/files.h"

static uint64_t place_of(const char *log, const char *name) {
    return hash_slice(hash_slice(0, file_folder(log)), slice_of(name));
}

// Such a name cannot lead out of a folder, and is safe in a message and in C source.
static bool is_plain_name(const char *name) {
    size_t plain =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-");
    return name[plain] == '\0' && plain < 200 && name[0] != '.' &&
           slice_ends_with(slice_of(name), ".safetensors");
}

// Makes `contents` `size` bytes long, or as long as the stream is. The memory grows only with the
// bytes that arrive, so a header cannot ask for more than the file has.
static bool read_up_to(Stream *stream, uint64_t size, Text *contents, Error *error) {
    enum { PIECE = 1024 * 1024 };
    for (size_t got = 1; got > 0 && contents->size < size;) {
        size_t wanted = size - contents->size < PIECE ? size - contents->size : PIECE;
        got = stream_read(stream, text_reserve(contents, wanted), wanted);
        contents->size += got;
    }
    return stream_problem(stream) == NULL || FAIL(error, "%s", stream_problem(stream));
}

static bool read_exactly(Stream *stream, uint64_t size, Text *contents, Error *error) {
    return read_up_to(stream, size, contents, error) &&
           (contents->size == size ||
            FAIL(error, "it is cut: it ends after %s bytes, and its header needs %s",
                 figure_count(contents->size).text, figure_count(size).text));
}

static bool read_contents(SavedFiles *files, Stream *stream, Text *contents,
                          SafetensorsHeader *header, Error *error) {
    size_t json_size = 0;
    if (!read_up_to(stream, SAFETENSORS_PREFIX_BYTES, contents, error) ||
        !safetensors_header_size(text_slice(contents), &json_size, error) ||
        !read_exactly(stream, SAFETENSORS_PREFIX_BYTES + json_size, contents, error) ||
        !safetensors_read_header(slice_skip(text_slice(contents), SAFETENSORS_PREFIX_BYTES),
                                 &files->arena, header, error)) {
        return false;
    }
    if (header->file_size + files->bytes > MOST_SAVED_BYTES) {
        return FAIL(error, "it is too large: it has %s, and the limit for all such files is %s",
                    figure_bytes(header->file_size).text, figure_bytes(MOST_SAVED_BYTES).text);
    }
    return read_exactly(stream, header->file_size, contents, error) &&
           read_up_to(stream, header->file_size + 1, contents, error) &&
           (contents->size == header->file_size ||
            FAIL(error, "it has more bytes than its header describes"));
}

bool saved_files_add(SavedFiles *files, const char *log, const char *name, Stream *stream,
                     Error *error) {
    Text contents = {0};
    SafetensorsHeader header;
    if (!read_contents(files, stream, &contents, &header, error)) {
        text_free(&contents);
        return false;
    }
    SavedFile *file = ARENA_NEW(&files->arena, SavedFile, 1);
    *file = (SavedFile){arena_copy(&files->arena, slice_of(name)),
                        {memory_resize(contents.data, contents.size, 1), contents.size},
                        header};
    files->bytes += file->bytes.size;
    VECTOR_PUSH(&files->all, file);
    map_put(&files->by_place, place_of(log, name), file);
    return true;
}

// A recording may have thousands of index files, and an archive has them in any order. A damaged
// one is passed over here, and is reported if a call names it.
static void read_index_files_of_archive(SavedFiles *files, Job *job, const char *log) {
    InputList members = {0};
    listing_members_beside(&job->listing, log, &members);
    for (size_t i = 0; i < members.count; i++) {
        const char *name = basename(members.items[i]->path);
        if (saved_name_is_index(name) && is_plain_name(name)) {
            Stream *stream = input_open(members.items[i]);
            saved_files_add(files, log, name, stream, &(Error){""});
            stream_close(stream);
        }
    }
    VECTOR_FREE(&members);
}

bool saved_files_read(SavedFiles *files, Job *job, const char *log, const char *name,
                      const SavedFile **file, Error *error) {
    static SavedFile absent;
    if (!is_plain_name(name)) {
        return FAIL(error, "that is not the plain name of a .safetensors file");
    }
    if (saved_name_is_index(name) && map_get(&files->by_place, place_of(log, "")) == NULL) {
        map_put(&files->by_place, place_of(log, ""), &absent);
        read_index_files_of_archive(files, job, log);
    }
    uint64_t place = place_of(log, name);
    bool read = true;
    if (map_get(&files->by_place, place) == NULL) {
        Stream *stream = job_open_beside(job, log, name, &(Error){""});
        map_put(&files->by_place, place, &absent);
        if (stream != NULL) {
            read = saved_files_add(files, log, name, stream, error);
            stream_close(stream);
        }
    }
    const SavedFile *found = map_get(&files->by_place, place);
    *file = found != &absent ? found : NULL;
    return read;
}

void saved_files_free(SavedFiles *files) {
    for (size_t i = 0; i < files->all.count; i++) {
        free((void *)files->all.items[i]->bytes.data);
    }
    VECTOR_FREE(&files->all);
    map_free(&files->by_place);
    arena_free(&files->arena);
}

Slice saved_file_entry(const SavedFile *file, const char *moment, const char *name) {
    Text key = {0};
    text_printf(&key, "%s/%s", moment, name);
    const SafetensorsEntry *entry = safetensors_find(&file->header, text_string(&key));
    text_free(&key);
    return entry != NULL ? (Slice){file->bytes.data + entry->offset, entry->size} : (Slice){0};
}
