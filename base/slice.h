// A view of bytes that someone else owns, with cursor functions that consume it from the front.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} Slice;

// The two arguments of a "%.*s" conversion.
#define SLICE_ARGS(slice) (int)(slice).size, (slice).size > 0 ? (slice).data : ""

static inline Slice slice_of(const char *text) {
    return (Slice){text, strlen(text)};
}

static inline Slice slice_between(const char *start, const char *end) {
    return (Slice){start, (size_t)(end - start)};
}

static inline const char *slice_end(Slice slice) {
    return slice.size > 0 ? slice.data + slice.size : slice.data;
}

static inline Slice slice_skip(Slice slice, size_t count) {
    return count > 0 ? (Slice){slice.data + count, slice.size - count} : slice;
}

static inline bool slice_same(Slice a, Slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_is(Slice slice, const char *text) {
    return slice_same(slice, slice_of(text));
}

static inline bool slice_starts_with(Slice slice, const char *prefix) {
    size_t size = strlen(prefix);
    return slice.size >= size && slice_is((Slice){slice.data, size}, prefix);
}

static inline bool slice_ends_with(Slice slice, const char *suffix) {
    size_t size = strlen(suffix);
    return slice.size >= size && slice_is(slice_skip(slice, slice.size - size), suffix);
}

// Consumes `prefix` if the cursor starts with it.
static inline bool slice_take(Slice *cursor, const char *prefix) {
    if (!slice_starts_with(*cursor, prefix)) {
        return false;
    }
    *cursor = slice_skip(*cursor, strlen(prefix));
    return true;
}

// Consumes up to `capacity` bytes, copies them into `buffer`, and gives their number.
static inline size_t slice_take_bytes(Slice *cursor, char *buffer, size_t capacity) {
    size_t size = cursor->size < capacity ? cursor->size : capacity;
    if (size > 0) {
        memcpy(buffer, cursor->data, size);
    }
    *cursor = slice_skip(*cursor, size);
    return size;
}

// Where `needle` first starts, or NULL.
const char *slice_find_slice(Slice slice, Slice needle);
static inline const char *slice_find(Slice slice, const char *needle) {
    return slice_find_slice(slice, slice_of(needle));
}
Slice slice_trim(Slice slice);

static inline Slice slice_without_prefix(Slice slice, const char *prefix) {
    slice_take(&slice, prefix);
    return slice;
}

static inline Slice slice_without_suffix(Slice slice, const char *suffix) {
    if (slice_ends_with(slice, suffix)) {
        slice.size -= strlen(suffix);
    }
    return slice;
}

uint64_t slice_count_lines(Slice slice);

// Whether the slice is one of the alternatives in "first|second".
bool slice_is_any(Slice slice, const char *alternatives);

// Consumes up to and including `delimiter`, and gives what came before it.
static inline bool slice_take_until(Slice *cursor, const char *delimiter, Slice *before) {
    const char *found = slice_find(*cursor, delimiter);
    if (found == NULL) {
        return false;
    }
    *before = slice_between(cursor->data, found);
    *cursor = slice_skip(*cursor, before->size + strlen(delimiter));
    return true;
}
// Consumes a piece and its separator; the last piece needs none. False when nothing is left.
bool slice_take_piece(Slice *cursor, char separator, Slice *piece);
// Like slice_take_piece, for lines that end in LF or CR LF.
bool slice_take_line(Slice *cursor, Slice *line);

// Numbers. On overflow or without a digit these return false and consume nothing.
bool slice_take_unsigned(Slice *cursor, uint64_t *value);
bool slice_take_signed(Slice *cursor, int64_t *value);
bool slice_take_hex(Slice *cursor, uint64_t *value);
// The whole slice as a number, "inf" and "nan" included.
bool slice_to_double(Slice slice, double *value);
