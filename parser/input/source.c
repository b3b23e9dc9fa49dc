#include "parser/input/source.h"

#include "base/memory.h"
#include "parser/input/compression.h"
#include "parser/input/encoding.h"
#include "parser/input/light_log.h"

struct Source {
    Stream *text;
    Slice start;
};

Source *source_of_stream(Stream *bytes) {
    Source *source = memory_zeroed(1, sizeof *source);
    source->start = stream_start(bytes);
    source->text = light_log_expand(encoding_decode(bytes));
    return source;
}

Source *source_of_bytes(Slice bytes) {
    return source_of_stream(decompress(stream_of_bytes(bytes), NULL));
}

size_t source_read(Source *source, char *buffer, size_t capacity) {
    return stream_read(source->text, buffer, capacity);
}

Slice source_start(const Source *source) {
    return source->start;
}

const char *source_problem(const Source *source) {
    return stream_problem(source->text);
}

bool source_is_cut(const Source *source) {
    return source->text->is_cut;
}

void source_close(Source *source) {
    stream_close(source->text);
    free(source);
}
