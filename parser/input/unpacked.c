#include "parser/input/unpacked.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/memory.h"
#include "parser/input/compression.h"

typedef struct {
    Stream stream;
    const Input *input;
    Stream *part;
    bool is_in_hole;
} ContinuedLog;

static bool take_id(const char *path, const char *prefix, uint64_t *id, Slice *rest) {
    *rest = slice_of(basename(path));
    return slice_take(rest, prefix) && slice_take_unsigned(rest, id);
}

glob_t unpacked_continuations(const char *path) {
    glob_t found = {0};
    uint64_t id = 0;
    Slice rest;
    if (take_id(path, PACKED_PREFIX, &id, &rest) && slice_is(rest, PACKED_SUFFIX)) {
        Text pattern = {0};
        file_add_literal_pattern(&pattern, file_folder(path));
        text_printf(&pattern, UNPACKED_PREFIX "%" PRIu64 "-*.log", id);
        glob(text_string(&pattern), 0, NULL, &found);
        text_free(&pattern);
    }
    return found;
}

static bool is_unpacked(const char *path, uint64_t *id) {
    Slice rest;
    return take_id(path, UNPACKED_PREFIX, id, &rest) && slice_starts_with(rest, "-") &&
           slice_ends_with(rest, ".log");
}

bool unpacked_continues(const char *path, Text *packed) {
    uint64_t id = 0;
    if (!is_unpacked(path, &id)) {
        return false;
    }
    text_printf(packed, "%.*s" PACKED_PREFIX "%" PRIu64 PACKED_SUFFIX, (int)file_folder(path).size,
                path, id);
    return true;
}

static void open_part(ContinuedLog *self, const Input *input) {
    self->input = input;
    self->part = input_open_counted(input);
    self->is_in_hole = is_unpacked(input->path, &(uint64_t){0});
    if (!self->is_in_hole) {
        self->part = decompress(self->part, &input->root->expansion);
    } else if (self->part->skip_hole != NULL) {
        self->part->skip_hole(self->part);
    }
}

// If the file was copied by a tool that does not keep holes, the hole has become zeros.
static size_t drop_hole(ContinuedLog *self, char *buffer, size_t size) {
    size_t zeros = 0;
    while (zeros < size && buffer[zeros] == '\0') {
        zeros++;
    }
    self->is_in_hole = zeros == size;
    memmove(buffer, buffer + zeros, size - zeros);
    return size - zeros;
}

static size_t read_continued(Stream *stream, char *buffer, size_t capacity) {
    ContinuedLog *self = (ContinuedLog *)stream;
    for (;;) {
        size_t size = stream_read(self->part, buffer, capacity);
        if (size > 0) {
            size = self->is_in_hole ? drop_hole(self, buffer, size) : size;
            if (size > 0) {
                return size;
            }
            continue;
        }
        // A killed recorder leaves its last frame unfinished, which is no damage.
        bool goes_on = self->input->continuation != NULL &&
                       (stream_problem(self->part) == NULL || self->part->is_cut);
        if (!goes_on) {
            stream_inherit_problem(stream, self->part);
            return 0;
        }
        stream_close(self->part);
        open_part(self, self->input->continuation);
    }
}

static void close_part(Stream *stream) {
    stream_close(((ContinuedLog *)stream)->part);
}

Stream *unpacked_open_log(const Input *log) {
    ContinuedLog *self = memory_zeroed(1, sizeof *self);
    self->stream = (Stream){read_continued, .release = close_part};
    open_part(self, log);
    return &self->stream;
}
