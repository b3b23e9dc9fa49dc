#include "parser/input/unpacked.h"

#include <inttypes.h>

#include "base/files.h"
#include "base/light_format.h"
#include "base/memory.h"
#include "parser/input/compression.h"

typedef struct {
    Stream stream;
    const Input *input;
    Stream *part;
    bool is_in_hole;

    // The start of the continuation. If the packed file has it too, that file ends there.
    Text overlap;
    Text held; // from the packed file, and not yet given
    size_t held_given;
    bool is_all_held;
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

// The time makes the start unique. In a light log, the lines of calls and returns have one.
static size_t size_up_to_first_time(Slice text) {
    Slice rest = text;
    for (Slice line; slice_take_until(&rest, "\n", &line);) {
        bool is_light = line.size > 1 && line.data[1] >= '0' && line.data[1] <= '9' &&
                        (line.data[0] == LIGHT_NEW_CALL || line.data[0] == LIGHT_REPEAT ||
                         line.data[0] == LIGHT_RETURN);
        if (is_light || slice_find(line, "! Time: ") != NULL) {
            return text.size - rest.size;
        }
    }
    return 0;
}

// The recorder packs a piece and then punches it out. If it is killed in between, both files have
// it.
static void read_overlap(Text *overlap, const Input *continuation) {
    enum { LONGEST = 256 * 1024 };
    for (; continuation != NULL && overlap->size == 0; continuation = continuation->continuation) {
        ContinuedLog start = {0};
        open_part(&start, continuation);
        for (size_t got = 1; got > 0 && overlap->size < LONGEST;) {
            char *end = text_reserve(overlap, LONGEST);
            got = stream_read(start.part, end, LONGEST);
            overlap->size += start.is_in_hole && got > 0 ? drop_hole(&start, end, got) : got;
        }
        stream_close(start.part);
        overlap->size = size_up_to_first_time(text_slice(overlap));
    }
}

// Bytes that may be the start of the overlap are held back until more have come.
static size_t read_up_to_overlap(ContinuedLog *self, char *buffer, size_t capacity) {
    enum { PIECE = 512 * 1024 };
    Text *held = &self->held;
    for (;;) {
        Slice rest = slice_skip(text_slice(held), self->held_given);
        bool is_last = self->is_all_held;
        if (is_last || rest.size > self->overlap.size) {
            rest.size -= is_last ? 0 : self->overlap.size;
            size_t size = slice_take_bytes(&rest, buffer, capacity);
            self->held_given += size;
            return size;
        }
        char *start = text_reserve(held, PIECE) - held->size;
        memmove(start, start + self->held_given, rest.size);
        size_t got = stream_read(self->part, start + rest.size, PIECE);
        const char *found =
            slice_find_slice((Slice){start, rest.size + got}, text_slice(&self->overlap));
        held->size = found != NULL ? (size_t)(found - start) : rest.size + got;
        self->held_given = 0;
        self->is_all_held = found != NULL || got == 0;
    }
}

static size_t read_continued(Stream *stream, char *buffer, size_t capacity) {
    ContinuedLog *self = (ContinuedLog *)stream;
    for (;;) {
        size_t size = self->overlap.size > 0 ? read_up_to_overlap(self, buffer, capacity)
                                             : stream_read(self->part, buffer, capacity);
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
        text_clear(&self->overlap);
        open_part(self, self->input->continuation);
    }
}

static void close_part(Stream *stream) {
    ContinuedLog *self = (ContinuedLog *)stream;
    stream_close(self->part);
    text_free(&self->overlap);
    text_free(&self->held);
}

Stream *unpacked_open_log(const Input *log) {
    ContinuedLog *self = memory_zeroed(1, sizeof *self);
    self->stream = (Stream){read_continued, .release = close_part};
    if (!is_unpacked(log->path, &(uint64_t){0})) {
        read_overlap(&self->overlap, log->continuation);
    }
    open_part(self, log);
    return &self->stream;
}
