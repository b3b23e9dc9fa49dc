// Only the frames round the cut are packed anew, and the new file replaces the old one atomically.
#include "record/packed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

#include "base/files.h"
#include "base/light_format.h"
#include "record/boundaries.h"

typedef struct {
    int from, to;
    uint64_t size; // of the new file
    bool failed;
} Copy;

void gap_mark_format(Text *text, const PackedFile *file, uint64_t bytes, const char *why) {
    if (file->is_light) {
        text_printf(text, LIGHT_GAP "%s\n", why);
        return;
    }
    text_printf(text, "\ncudnnlog record left out %s bytes here, %s\n[...]\n",
                figure_count(bytes).text, why);
}

static Frame frame_at(const PackedFile *file, size_t index) {
    return index < file->frames.count ? file->frames.items[index]
                                      : (Frame){file->size, file->position};
}

static void write_bytes(Copy *copy, Slice bytes) {
    copy->failed = copy->failed || !file_write_at(copy->to, copy->size, bytes);
    copy->size += bytes.size;
}

static void write_frame(Copy *copy, Slice text) {
    size_t room = ZSTD_compressBound(text.size);
    char *packed = memory_resize(NULL, room, 1);
    size_t size = ZSTD_compress(packed, room, text.data, text.size, PACKING_LEVEL);
    copy->failed |= ZSTD_isError(size) != 0;
    write_bytes(copy, (Slice){packed, copy->failed ? 0 : size});
    free(packed);
}

static void copy_frames(Copy *copy, uint64_t start, uint64_t end) {
    char bytes[64 * 1024];
    while (start < end && !copy->failed) {
        ssize_t got = pread(copy->from, bytes, sizeof bytes, (off_t)start);
        copy->failed = got <= 0;
        size_t size = got <= 0 ? 0 : (uint64_t)got < end - start ? (size_t)got : end - start;
        write_bytes(copy, (Slice){bytes, size});
        start += size;
    }
}

// The caller frees the text.
static Slice unpack_frames(Copy *copy, Frame start, Frame end) {
    size_t packed_size = end.offset - start.offset;
    size_t size = end.position - start.position;
    char *packed = memory_resize(NULL, packed_size, 1);
    char *text = memory_resize(NULL, size, 1);
    copy->failed =
        copy->failed ||
        pread(copy->from, packed, packed_size, (off_t)start.offset) != (ssize_t)packed_size ||
        ZSTD_decompress(text, size, packed, packed_size) != size;
    free(packed);
    return (Slice){text, copy->failed ? 0 : size};
}

static Slice head_of(const PackedFile *file) {
    Slice head = text_slice(&file->head);
    size_t most = head.size < HEAD_BYTES ? head.size : HEAD_BYTES;
    return file->has_gap ? head : (Slice){head.data, boundaries_round(head, most, true).before};
}

// `first` is the index of the first frame that was copied as it was, to `offset`.
static void renumber_frames(PackedFile *file, Frame repacked, size_t first, uint64_t offset) {
    uint64_t old_offset = frame_at(file, first).offset;
    size_t count = file->frames.count - first;
    memmove(file->frames.items + 1, file->frames.items + first, count * sizeof(Frame));
    file->frames.items[0] = repacked;
    file->frames.count = count + 1;
    for (size_t i = 1; i < file->frames.count; i++) {
        file->frames.items[i].offset += offset - old_offset;
    }
}

static bool rewrite(PackedFile *file, Copy *copy, const char *partial) {
    // A call with its records is smaller than this, so a call starts this near each side of the
    // cut.
    enum { LONGEST_CALL = 1024 * 1024 };
    uint64_t cut = file->position - file->keep;
    size_t first = 0;
    while (first + 1 < file->frames.count &&
           frame_at(file, first + 1).position + LONGEST_CALL <= cut) {
        first++;
    }
    size_t end = first + 1;
    while (end < file->frames.count && frame_at(file, end).position < cut + LONGEST_CALL) {
        end++;
    }
    uint64_t base = frame_at(file, first).position;
    Slice text = unpack_frames(copy, frame_at(file, first), frame_at(file, end));
    CallStarts starts = boundaries_round(text, cut - base, first == 0);
    size_t start = starts.from < text.size ? starts.from : starts.before;
    Slice head = head_of(file);
    bool drops = base + start > head.size;
    Frame repacked = {.position = base + start};
    if (drops) {
        Text opening = {0};
        text_append(&opening, head);
        gap_mark_format(&opening, file, repacked.position - head.size, "for --keep");
        write_frame(copy, text_slice(&opening));
        text_free(&opening);
        repacked.offset = copy->size;
        write_frame(copy, slice_skip(text, start));
    }
    free((void *)text.data);
    if (!drops) {
        return !copy->failed;
    }
    uint64_t copied_to = copy->size;
    copy_frames(copy, frame_at(file, end).offset, file->size);
    if (copy->failed || rename(partial, file->path) != 0) {
        return false;
    }
    renumber_frames(file, repacked, end, copied_to);
    file->size = copy->size;
    file->left_out = repacked.position - head.size;
    file->head.size = head.size;
    file->has_gap = true;
    return true;
}

static bool rewrite_from_section(PackedFile *file, Copy *copy, const char *partial) {
    size_t first = 0;
    while (first + 1 < file->frames.count &&
           frame_at(file, first + 1).position + file->keep <= file->position) {
        first++;
    }
    if (first == 0) {
        return true;
    }
    Frame kept = frame_at(file, first);
    Text mark = {0};
    gap_mark_format(&mark, file, kept.position, "for --keep");
    write_frame(copy, text_slice(&mark));
    text_free(&mark);
    Frame moved = {copy->size, kept.position};
    copy_frames(copy, kept.offset, file->size);
    if (copy->failed || rename(partial, file->path) != 0) {
        return false;
    }
    renumber_frames(file, moved, first + 1,
                    frame_at(file, first + 1).offset - kept.offset + moved.offset);
    file->size = copy->size;
    file->left_out = kept.position;
    file->has_gap = true;
    return true;
}

bool packed_file_drop_middle(PackedFile *file) {
    // The new file is hidden until it is whole, so that it is not read as a log of the folder.
    const char *name = basename(file->path);
    Text partial = {0};
    text_printf(&partial, "%.*s.%s", (int)(name - file->path), file->path, name);
    Copy copy = {open(file->path, O_RDONLY | O_CLOEXEC),
                 .to = open(partial.data, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    bool rewritten = copy.from >= 0 && copy.to >= 0 &&
                     (file->is_light ? rewrite_from_section : rewrite)(file, &copy, partial.data);
    int cause = errno;
    close(copy.from);
    close(copy.to);
    unlink(partial.data);
    text_free(&partial);
    errno = cause;
    return rewritten;
}
