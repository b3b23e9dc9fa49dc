#include "parser/input/expansion.h"

#include "base/memory.h"

// A real log can shrink several thousand times, which is more than gzip makes of zeros. So text
// with cuDNN's records in it has a high limit, and all other data has a low one.
enum { FREE_BYTES = 1024 * 1024 * 1024, MOST_TIMES = 20000 };
enum { FREE_OTHER_BYTES = 256 * 1024 * 1024, MOST_OTHER_TIMES = 100 };

typedef struct {
    Stream stream;
    Stream *below;
    Expansion *expansion;
    uint64_t since_record; // bytes
} CountedStream;

static bool is_past(uint64_t bytes, uint64_t free_bytes, uint64_t times, const InputFile *file) {
    return bytes > free_bytes && (bytes - free_bytes) / times > file->size;
}

static bool has_too_much_else(const Expansion *expansion) {
    return is_past(expansion->unpacked_without_records, FREE_OTHER_BYTES, MOST_OTHER_TIMES,
                   expansion->file);
}

bool expansion_check(const Expansion *expansion, Error *error) {
    bool is_other = has_too_much_else(expansion);
    return !expansion->is_exceeded ||
           FAIL(error,
                "%s unpacks to more than the limit%s, which is %s plus %s times its own size. If "
                "you trust it, unpack it yourself and name the result",
                expansion->file->path, is_other ? " for data without cuDNN records" : "",
                figure_bytes(is_other ? FREE_OTHER_BYTES : FREE_BYTES).text,
                figure_count(is_other ? MOST_OTHER_TIMES : MOST_TIMES).text);
}

static size_t read_counted(Stream *stream, char *buffer, size_t capacity) {
    enum { LONGEST_RECORD = 128 * 1024 };
    CountedStream *self = (CountedStream *)stream;
    Expansion *expansion = self->expansion;
    size_t size = stream_read(self->below, buffer, capacity);
    bool has_record = slice_find((Slice){buffer, size}, "DNN (v") != NULL;
    self->since_record = has_record ? 0 : self->since_record + size;
    expansion->unpacked += size;
    expansion->unpacked_without_records += self->since_record > LONGEST_RECORD ? size : 0;
    expansion->is_exceeded |= has_too_much_else(expansion) ||
                              is_past(expansion->unpacked, FREE_BYTES, MOST_TIMES, expansion->file);
    if (expansion_check(expansion, &stream->problem) && size == 0) {
        stream_inherit_problem(stream, self->below);
    }
    return size;
}

static void skip_hole_below(Stream *stream) {
    Stream *below = ((CountedStream *)stream)->below;
    below->skip_hole(below);
}

static void close_below(Stream *stream) {
    stream_close(((CountedStream *)stream)->below);
}

Stream *expansion_count(Expansion *expansion, Stream *below) {
    CountedStream *self = memory_zeroed(1, sizeof *self);
    self->stream.read = read_counted;
    self->stream.skip_hole = below->skip_hole != NULL ? skip_hole_below : NULL;
    self->stream.release = close_below;
    self->below = below;
    self->expansion = expansion;
    return &self->stream;
}
