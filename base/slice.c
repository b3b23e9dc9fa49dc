#include "base/slice.h"

#include <stdlib.h>

// memmem builds a table on every call, which costs more than the search of a short line.
const char *slice_find_slice(Slice slice, Slice needle) {
    typedef char Bytes __attribute__((vector_size(16)));
    typedef uint64_t Words __attribute__((vector_size(16)));
    if (needle.size == 0 || needle.size > slice.size) {
        return needle.size == 0 ? slice.data : NULL;
    }
    size_t last = needle.size - 1;
    size_t places = slice.size - last;
    for (size_t at = 0; at < places;) {
        if (places >= sizeof(Bytes)) {
            // The last block overlaps the one before it; what it finds there is passed over.
            size_t block = at + sizeof(Bytes) <= places ? at : places - sizeof(Bytes);
            Bytes firsts;
            Bytes lasts;
            memcpy(&firsts, slice.data + block, sizeof firsts);
            memcpy(&lasts, slice.data + block + last, sizeof lasts);
            Words hits = (Words)((firsts == needle.data[0]) & (lasts == needle.data[last]));
            if ((hits[0] | hits[1]) == 0) {
                at += sizeof(Bytes);
                continue;
            }
            size_t hit = block + (hits[0] != 0 ? (size_t)__builtin_ctzll(hits[0]) / 8
                                               : 8 + (size_t)__builtin_ctzll(hits[1]) / 8);
            at = hit > at ? hit : at;
        }
        if (slice.data[at] == needle.data[0] && slice.data[at + last] == needle.data[last] &&
            memcmp(slice.data + at, needle.data, last) == 0) {
            return slice.data + at;
        }
        at++;
    }
    return NULL;
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

Slice slice_trim(Slice slice) {
    while (slice.size > 0 && is_blank(slice.data[0])) {
        slice = slice_skip(slice, 1);
    }
    while (slice.size > 0 && is_blank(slice.data[slice.size - 1])) {
        slice.size--;
    }
    return slice;
}

Slice slice_without_prefix(Slice slice, const char *prefix) {
    slice_take(&slice, prefix);
    return slice;
}

Slice slice_without_suffix(Slice slice, const char *suffix) {
    if (slice_ends_with(slice, suffix)) {
        slice.size -= strlen(suffix);
    }
    return slice;
}

uint64_t slice_count_lines(Slice slice) {
    // A byte-wide sum over a fixed block is what compilers turn into vector code.
    enum { BLOCK = 64 };
    uint64_t lines = 0;
    size_t done = 0;
    for (; done + BLOCK <= slice.size; done += BLOCK) {
        uint8_t in_block = 0;
        for (size_t i = 0; i < BLOCK; i++) {
            in_block = (uint8_t)(in_block + (slice.data[done + i] == '\n'));
        }
        lines += in_block;
    }
    for (; done < slice.size; done++) {
        lines += slice.data[done] == '\n';
    }
    return lines;
}

bool slice_is_any(Slice slice, const char *alternatives) {
    for (const char *at = alternatives; *at != '\0'; at += *at == '|') {
        size_t size = 0;
        while (size < slice.size && at[size] == slice.data[size] && at[size] != '|' &&
               at[size] != '\0') {
            size++;
        }
        if (size == slice.size && (at[size] == '|' || at[size] == '\0')) {
            return true;
        }
        for (at += size; *at != '|' && *at != '\0'; at++) {
        }
    }
    return false;
}

bool slice_take_piece(Slice *cursor, char separator, Slice *piece) {
    if (cursor->size == 0) {
        return false;
    }
    const char *found = memchr(cursor->data, separator, cursor->size);
    *piece = found != NULL ? slice_between(cursor->data, found) : *cursor;
    *cursor = slice_skip(*cursor, piece->size + (found != NULL));
    return true;
}

bool slice_take_line(Slice *cursor, Slice *line) {
    if (!slice_take_piece(cursor, '\n', line)) {
        return false;
    }
    *line = slice_without_suffix(*line, "\r");
    return true;
}

static unsigned digit_value(char c) {
    if (c >= '0' && c <= '9') {
        return (unsigned)(c - '0');
    }
    char lower = (char)(c | 0x20);
    return lower >= 'a' && lower <= 'f' ? (unsigned)(lower - 'a') + 10 : 99;
}

static bool take_digits(Slice *cursor, unsigned base, uint64_t *value) {
    uint64_t total = 0;
    size_t count = 0;
    for (; count < cursor->size && digit_value(cursor->data[count]) < base; count++) {
        if (__builtin_mul_overflow(total, base, &total) ||
            __builtin_add_overflow(total, digit_value(cursor->data[count]), &total)) {
            return false;
        }
    }
    if (count == 0) {
        return false;
    }
    *cursor = slice_skip(*cursor, count);
    *value = total;
    return true;
}

bool slice_take_unsigned(Slice *cursor, uint64_t *value) {
    return take_digits(cursor, 10, value);
}

bool slice_take_hex(Slice *cursor, uint64_t *value) {
    return take_digits(cursor, 16, value);
}

bool slice_take_signed(Slice *cursor, int64_t *value) {
    Slice rest = *cursor;
    bool negative = slice_take(&rest, "-");
    uint64_t magnitude = 0;
    if (!slice_take_unsigned(&rest, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative) {
        return false;
    }
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    *cursor = rest;
    return true;
}

bool slice_to_double(Slice slice, double *value) {
    // cuDNN prints scalars with "%f", which takes over 300 digits for a large double.
    char digits[400];
    if (slice.size == 0 || slice.size >= sizeof digits) {
        return false;
    }
    memcpy(digits, slice.data, slice.size);
    digits[slice.size] = '\0';
    char *end = NULL;
    *value = strtod(digits, &end);
    return end == digits + slice.size;
}
