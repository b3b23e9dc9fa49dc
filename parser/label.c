#include "parser/label.h"

#include "base/map.h"

static const uint64_t NUMBER = 1ULL << 63;
// Seconds since 1970 have ten digits, and a process id seven at most.
enum { SHORTEST_EPOCH_TIME = 9, YEAR_DIGITS = 4, SHORTEST_ID = 8 };

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || (c & 0x80) != 0;
}

static size_t run_of(Slice text, bool (*belongs)(char)) {
    size_t size = 0;
    while (size < text.size && belongs(text.data[size])) {
        size++;
    }
    return size;
}

static bool is_hex_character(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'f') || c == 'x';
}

static bool goes_on_after(Slice text, size_t size, const char *separators) {
    return size + 1 < text.size && strchr(separators, text.data[size]) != NULL &&
           is_digit(text.data[size + 1]);
}

// 2026-03-02T10:00:00.007, 10:00:00, 12.345 and the like; 0 for a plain number. "1,0" and "01-02"
// are left alone, since ranks and hosts are named so.
static size_t time_stamp_size(Slice text, size_t digits) {
    if (digits < SHORTEST_EPOCH_TIME &&
        !goes_on_after(text, digits, digits == YEAR_DIGITS ? ".:/-" : "./") &&
        !(goes_on_after(text, digits, ":") &&
          run_of(slice_skip(text, digits + 1), is_digit) == 2)) {
        return 0;
    }
    size_t size = digits;
    while (goes_on_after(text, size, ".,:/-+T")) {
        size += 1 + run_of(slice_skip(text, size + 1), is_digit);
    }
    return size;
}

static void add_token(Label *label, uint64_t token) {
    if (label->count == LABEL_TOKENS) {
        uint64_t *middle = label->tokens + LABEL_TOKENS / 2;
        memmove(middle, middle + 1, (LABEL_TOKENS / 2 - 1) * sizeof token);
        label->count--;
    }
    label->tokens[label->count++] = token;
    label->key = hash_number(label->key, token);
    label->shape = hash_number(label->shape, (token & NUMBER) != 0 ? NUMBER : token);
}

void label_read(Slice prefix, Label *label) {
    label->count = label->key = label->shape = 0;
    while (prefix.size > 0) {
        size_t digits = run_of(prefix, is_digit);
        size_t size = digits > 0 ? time_stamp_size(prefix, digits) : run_of(prefix, is_letter);
        size_t hex = run_of(prefix, is_hex_character);
        if (hex >= SHORTEST_ID && hex > digits) {
            digits = 0;
            size = hex;
        }
        uint64_t number = 0;
        if (digits > 0 && size == 0) {
            slice_take_unsigned(&prefix, &number);
            add_token(label, NUMBER | number);
            continue;
        }
        size = size > 0 ? size : 1;
        if (digits == 0 && prefix.data[0] != ' ') {
            add_token(label, hash_slice(0, (Slice){prefix.data, size}) & ~NUMBER);
        }
        prefix = slice_skip(prefix, size);
    }
}

bool label_counts_on(const Label *earlier, const Label *later) {
    if (earlier->shape != later->shape || earlier->count != later->count) {
        return false;
    }
    size_t changes = 0;
    for (size_t i = 0; i < later->count; i++) {
        if (later->tokens[i] < earlier->tokens[i]) {
            return false;
        }
        changes += later->tokens[i] > earlier->tokens[i];
    }
    return changes == 1;
}

static size_t shared_tokens(const Label *a, const Label *b, bool at_end) {
    size_t most = a->count < b->count ? a->count : b->count;
    size_t count = 0;
    while (count < most && a->tokens[at_end ? a->count - 1 - count : count] ==
                               b->tokens[at_end ? b->count - 1 - count : count]) {
        count++;
    }
    return count;
}

bool label_is_part_of(const Label *part, const Label *whole) {
    return part->count < whole->count && (shared_tokens(part, whole, false) == part->count ||
                                          shared_tokens(part, whole, true) == part->count);
}

size_t label_likeness(const Label *a, const Label *b) {
    size_t likeness = 0;
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        likeness += a->tokens[i] == b->tokens[i];
        likeness += a->tokens[a->count - 1 - i] == b->tokens[b->count - 1 - i];
    }
    return likeness;
}
