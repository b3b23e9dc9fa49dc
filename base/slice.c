#include "base/slice.h"

#include <stdlib.h>

#include "base/bytes.h"

// Passes over four blocks at a time, while the needle's first and last bytes stand in none of them.
static size_t skip_blocks_without_hit(const char *text, size_t done, size_t places, Slice needle) {
    size_t last = needle.size - 1;
    for (; done + 4 * sizeof(Bytes) < places; done += 4 * sizeof(Bytes)) {
        Bytes hits = {0};
        for (size_t i = 0; i < 4; i++) {
            const char *block = text + done + i * sizeof(Bytes);
            hits |= (bytes_load(block) == (signed char)needle.data[0]) &
                    (bytes_load(block + last) == (signed char)needle.data[last]);
        }
        if (bytes_mask(hits) != 0) {
            break;
        }
    }
    return done;
}

// Looks for the needle's first and last byte together. memmem builds a table on every call, which
// costs more than the search of a short line.
const char *slice_find_slice(Slice slice, Slice needle) {
    if (needle.size == 0 || needle.size > slice.size) {
        return needle.size == 0 ? slice.data : NULL;
    }
    size_t last = needle.size - 1;
    size_t places = slice.size - last;
    signed char first_byte = (signed char)needle.data[0];
    signed char last_byte = (signed char)needle.data[last];
    if (places < sizeof(Bytes)) {
        if (bytes_mask(bytes_load_few(slice.data, places) == first_byte) == 0) {
            return NULL;
        }
        for (const char *at = slice.data; at < slice.data + places; at++) {
            if (at[0] == needle.data[0] && at[last] == needle.data[last] &&
                (last < 2 || memcmp(at, needle.data, last) == 0)) {
                return at;
            }
        }
        return NULL;
    }
    for (size_t done = 0; done < places; done += sizeof(Bytes)) {
        done = skip_blocks_without_hit(slice.data, done, places, needle);
        // The last block overlaps the one before it.
        const char *block =
            slice.data + (done + sizeof(Bytes) <= places ? done : places - sizeof(Bytes));
        unsigned hits =
            bytes_mask((bytes_load(block) == first_byte) & (bytes_load(block + last) == last_byte));
        for (; hits != 0; hits &= hits - 1) {
            const char *at = block + __builtin_ctz(hits);
            if (last < 2 || memcmp(at, needle.data, last) == 0) {
                return at;
            }
        }
    }
    return NULL;
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

Slice slice_trim(Slice slice) {
    const char *end = slice_end(slice);
    const char *start = bytes_skip_spaces(slice.data, end);
    while (start != end && is_blank(*start)) {
        start++;
    }
    while (end != start && is_blank(end[-1])) {
        end--;
    }
    return slice_between(start, end);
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
    for (const char *at = alternatives; *at != '\0';) {
        const char *end = strchrnul(at, '|');
        if (slice_same(slice, slice_between(at, end))) {
            return true;
        }
        at = end + (*end == '|');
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

static inline bool take_digits(Slice *cursor, unsigned base, uint64_t *value) {
    enum { DIGITS_THAT_ALWAYS_FIT = 16 };
    uint64_t total = 0;
    size_t count = 0;
    for (; count < cursor->size && digit_value(cursor->data[count]) < base; count++) {
        if (count < DIGITS_THAT_ALWAYS_FIT) {
            total = total * base + digit_value(cursor->data[count]);
        } else if (__builtin_mul_overflow(total, base, &total) ||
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
