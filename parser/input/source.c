#include "parser/input/source.h"

#include "base/memory.h"
#include "parser/input/compression.h"
#include "parser/input/encoding.h"
#include "parser/input/light_log.h"

enum { CHUNK_SIZE = 64 * 1024 };

struct Source {
    Stream *bytes;
    Decoder *decoder; // NULL if the bytes need no decoding
    char *undecoded_buffer, *decoded_buffer;
    Slice undecoded, decoded;
    Error problem;
};

Source *source_of_stream(Stream *bytes) {
    Source *source = memory_zeroed(1, sizeof *source);
    source->bytes = bytes = light_log_expand(bytes);
    source->decoder = decoder_for(stream_start(bytes), &source->problem);
    if (source->decoder != NULL) {
        source->undecoded_buffer = memory_resize(NULL, CHUNK_SIZE, 1);
        source->decoded_buffer = memory_resize(NULL, CHUNK_SIZE, 1);
        source->undecoded.data = source->undecoded_buffer;
    }
    return source;
}

Source *source_of_bytes(Slice bytes) {
    return source_of_stream(decompress(stream_of_bytes(bytes), NULL));
}

static void decode_more(Source *source) {
    for (;;) {
        size_t size =
            decoder_run(source->decoder, &source->undecoded, source->decoded_buffer, CHUNK_SIZE);
        source->decoded = (Slice){source->decoded_buffer, size};
        size_t kept = source->undecoded.size;
        if (size > 0) {
            return;
        }
        memmove(source->undecoded_buffer, source->undecoded.data, kept);
        size_t got = stream_read(source->bytes, source->undecoded_buffer + kept, CHUNK_SIZE - kept);
        source->undecoded = (Slice){source->undecoded_buffer, kept + got};
        if (got == 0) {
            return;
        }
    }
}

size_t source_read(Source *source, char *buffer, size_t capacity) {
    if (source->decoder == NULL) {
        return source->problem.message[0] == '\0' ? stream_read(source->bytes, buffer, capacity)
                                                  : 0;
    }
    if (source->decoded.size == 0) {
        decode_more(source);
    }
    return slice_take_bytes(&source->decoded, buffer, capacity);
}

Slice source_start(const Source *source) {
    return stream_start(source->bytes);
}

const char *source_problem(const Source *source) {
    return source->problem.message[0] != '\0' ? source->problem.message
                                              : stream_problem(source->bytes);
}

void source_close(Source *source) {
    stream_close(source->bytes);
    decoder_free(source->decoder);
    free(source->undecoded_buffer);
    free(source->decoded_buffer);
    free(source);
}
