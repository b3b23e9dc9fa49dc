#include "parser/input/source.h"

#include "base/memory.h"
#include "parser/input/archive.h"
#include "parser/input/encoding.h"

enum { START_SIZE = 4096, CHUNK_SIZE = 64 * 1024 };

struct Source {
    Archive *archive;
    char start[START_SIZE];
    size_t start_size;
    Decoder *decoder;
    char *undecoded_buffer, *decoded_buffer;
    Slice undecoded;
    Slice ready; // comes before anything else that is read
    Error problem;
};

static Source *source_of_archive(Archive *archive) {
    Source *source = memory_zeroed(1, sizeof *source);
    source->archive = archive;
    for (size_t got = 1; got > 0 && source->start_size < START_SIZE; source->start_size += got) {
        got = archive_read(archive, source->start + source->start_size,
                           START_SIZE - source->start_size);
    }
    source->decoder = decoder_for(source_start(source), &source->problem);
    if (source->decoder != NULL) {
        source->undecoded = source_start(source);
        source->undecoded_buffer = memory_resize(NULL, CHUNK_SIZE, 1);
        source->decoded_buffer = memory_resize(NULL, CHUNK_SIZE, 1);
    } else if (source->problem.message[0] == '\0') {
        source->ready = source_start(source);
    }

    return source;
}

Source *source_open(const char *path, Error *error) {
    Archive *archive = archive_open(path, error);
    return archive != NULL ? source_of_archive(archive) : NULL;
}

Source *source_of_bytes(Slice bytes) {
    return source_of_archive(archive_of_bytes(bytes));
}

static void decode_more(Source *source) {
    for (;;) {
        size_t size =
            decoder_run(source->decoder, &source->undecoded, source->decoded_buffer, CHUNK_SIZE);
        source->ready = (Slice){source->decoded_buffer, size};
        size_t kept = source->undecoded.size;
        if (size > 0) {
            return;
        }
        memmove(source->undecoded_buffer, source->undecoded.data, kept);
        size_t got =
            archive_read(source->archive, source->undecoded_buffer + kept, CHUNK_SIZE - kept);
        source->undecoded = (Slice){source->undecoded_buffer, kept + got};
        if (got == 0) {
            return;
        }
    }
}

size_t source_read(Source *source, char *buffer, size_t capacity) {
    if (source->ready.size == 0 && source->decoder == NULL) {
        return source->problem.message[0] == '\0' ? archive_read(source->archive, buffer, capacity)
                                                  : 0;
    }
    if (source->ready.size == 0) {
        decode_more(source);
    }
    size_t size = source->ready.size < capacity ? source->ready.size : capacity;
    memcpy(buffer, source->ready.data, size);
    source->ready = slice_skip(source->ready, size);
    return size;
}

Slice source_start(const Source *source) {
    return (Slice){source->start, source->start_size};
}

void source_position(const Source *source, uint64_t *read, uint64_t *total) {
    archive_position(source->archive, read, total);
}

const char *source_problem(const Source *source) {
    if (source->problem.message[0] != '\0') {
        return source->problem.message;
    }
    return archive_problem(source->archive);
}

void source_close(Source *source) {

    archive_close(source->archive);
    decoder_free(source->decoder);
    free(source->undecoded_buffer);
    free(source->decoded_buffer);
    free(source);
}
