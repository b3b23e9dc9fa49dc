#include "parser/input/stream.h"

#include "base/memory.h"

enum { START_SIZE = 4096, CHUNK_SIZE = 32 * 1024 };

typedef struct {
    Stream stream;
    Slice rest;
} BytesStream;

static size_t read_bytes(Stream *stream, char *buffer, size_t capacity) {
    return slice_take_bytes(&((BytesStream *)stream)->rest, buffer, capacity);
}

Stream *stream_of_bytes(Slice bytes) {
    BytesStream *self = memory_zeroed(1, sizeof *self);
    self->stream.read = read_bytes;
    self->rest = bytes;
    return &self->stream;
}

static size_t read_new_bytes(Stream *stream, char *buffer, size_t capacity) {
    if (stream->has_ended || stream_problem(stream) != NULL) {
        return 0;
    }
    size_t size = stream->read(stream, buffer, capacity);
    stream->has_ended = size == 0;
    return size;
}

size_t stream_read(Stream *stream, char *buffer, size_t capacity) {
    return stream->unread.size > 0 ? slice_take_bytes(&stream->unread, buffer, capacity)
                                   : read_new_bytes(stream, buffer, capacity);
}

Slice stream_start(Stream *stream) {
    Text *start = &stream->start;
    if (start->data == NULL) {
        text_reserve(start, START_SIZE);
        for (size_t got = 1; got > 0 && start->size < START_SIZE; start->size += got) {
            got = read_new_bytes(stream, start->data + start->size, START_SIZE - start->size);
        }
        stream->unread = text_slice(start);
    }
    return text_slice(start);
}

uint64_t stream_skip(Stream *stream, uint64_t count) {
    return stream->skip != NULL && stream->unread.size == 0 ? stream->skip(stream, count) : 0;
}

bool stream_read_whole(Stream *stream, size_t most, Text *text) {
    char bytes[CHUNK_SIZE];
    for (size_t size = 0, got; (got = stream_read(stream, bytes, sizeof bytes)) > 0;) {
        size += got;
        if (size > most) {
            return FAIL(&stream->problem, "it is larger than the limit of %s",
                        figure_bytes(most).text);
        }
        text_append(text, (Slice){bytes, got});
    }
    return stream_problem(stream) == NULL;
}

void stream_drain(Stream *stream) {
    char bytes[CHUNK_SIZE];
    while (stream_read(stream, bytes, sizeof bytes) > 0) {
    }
}

const char *stream_problem(const Stream *stream) {
    return stream->problem.message[0] != '\0' ? stream->problem.message : NULL;
}

bool stream_inherit_problem(Stream *stream, const Stream *below) {
    if (stream_problem(below) == NULL) {
        return false;
    }
    stream->problem = below->problem;
    stream->is_cut = below->is_cut;
    return true;
}

void stream_close(Stream *stream) {
    if (stream->release != NULL) {
        stream->release(stream);
    }
    text_free(&stream->start);
    free(stream);
}
