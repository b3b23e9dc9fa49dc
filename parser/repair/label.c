#include "parser/repair/label.h"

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

static size_t digits_after(Slice text, size_t size, const char *separators) {
    return goes_on_after(text, size, separators) ? run_of(slice_skip(text, size + 1), is_digit) : 0;
}

// 2026-03-02T10:00:00.007, 10:00:00, 12.345, 7ms and the like; 0 for a plain number. Ranks and
// hosts are named like "1,0", "0/8", "4711.0", "node1:10" and "10.0.0.7", so those are left alone.
static size_t time_stamp_size(Slice text, size_t digits, bool follows_word) {
    size_t fraction = digits_after(text, digits, ".");
    size_t size = digits + (fraction > 0 ? 1 + fraction : 0);
    size_t unit = run_of(slice_skip(text, size), is_letter);
    if (!follows_word && slice_is_any((Slice){text.data + size, unit}, "s|ms|us|ns")) {
        return size + unit;
    }
    if (digits < SHORTEST_EPOCH_TIME &&
        !(digits == YEAR_DIGITS && digits_after(text, digits, "-/") == 2) &&
        !(fraction >= 3 && !goes_on_after(text, size, ".")) &&
        !(digits <= 2 && digits_after(text, digits, ":") == 2 &&
          (!follows_word || goes_on_after(text, digits + 3, ":")))) {
        return 0;
    }
    for (size = digits; goes_on_after(text, size, ".,:/-+T");) {
        size += 1 + run_of(slice_skip(text, size + 1), is_digit);
    }
    return size;
}

static size_t address_size(Slice text, size_t digits) {
    size_t size = digits;
    size_t parts = 1;
    for (; goes_on_after(text, size, "."); parts++) {
        size += 1 + digits_after(text, size, ".");
    }
    return parts == 4 ? size : 0;
}

// Recognises words that change from one line of a writer to the next, such as a month's name and
// the day after it.
static size_t changing_word_size(Slice text, size_t letters) {
    Slice word = {text.data, letters};
    if (slice_is_any(word, "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec")) {
        Slice rest = slice_trim(slice_skip(text, letters));
        return rest.size > 0 ? (size_t)(rest.data - text.data) + run_of(rest, is_digit) : letters;
    }
    return slice_is_any(
               word,
               "AM|PM|Mon|Tue|Wed|Thu|Fri|Sat|Sun|DEBUG|INFO|WARN|WARNING|ERROR|debug|info|warn|"
               "warning|error")
               ? letters
               : 0;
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

static void take_token(Slice *text, bool follows_word, Label *label) {
    size_t digits = run_of(*text, is_digit);
    size_t letters = run_of(*text, is_letter);
    size_t hex = run_of(*text, is_hex_character);
    size_t word = hex >= SHORTEST_ID && hex > digits ? hex
                  : digits > 0                       ? address_size(*text, digits)
                                                     : 0;
    size_t passing = word > 0      ? 0
                     : digits > 0  ? time_stamp_size(*text, digits, follows_word)
                     : letters > 0 ? changing_word_size(*text, letters)
                                   : text->data[0] == ' ';
    uint64_t number = 0;
    if (passing > 0) {
        *text = slice_skip(*text, passing);
    } else if (word == 0 && slice_take_unsigned(text, &number)) {
        add_token(label, NUMBER | number);
    } else {
        word = word > 0 ? word : letters > 0 ? letters : 1;
        add_token(label, hash_slice(0, (Slice){text->data, word}) & ~NUMBER);
        *text = slice_skip(*text, word);
    }
}

void label_read(Slice prefix, Label *label) {
    label->count = label->key = label->shape = 0;
    for (bool follows_word = false; prefix.size > 0; follows_word = is_letter(prefix.data[-1])) {
        take_token(&prefix, follows_word, label);
    }
}

void label_format(Text *text, Slice prefix) {
    Label label = {0};
    bool follows_gap = false;
    for (bool follows_word = false; prefix.size > 0; follows_word = is_letter(prefix.data[-1])) {
        const char *start = prefix.data;
        label.count = 0;
        take_token(&prefix, follows_word, &label);
        if (label.count > 0) {
            text_separate(text, follows_gap ? " " : "");
            text_append(text, slice_between(start, prefix.data));
        }
        follows_gap = label.count == 0;
    }
}

size_t label_risen_numbers(const Label *earlier, const Label *later) {
    if (earlier->shape != later->shape || earlier->count != later->count) {
        return 0;
    }
    size_t changes = 0;
    for (size_t i = 0; i < later->count; i++) {
        if (later->tokens[i] < earlier->tokens[i]) {
            return 0;
        }
        changes += later->tokens[i] > earlier->tokens[i];
    }
    return changes;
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
        likeness += a->tokens[i] == b->tokens[i] ? LABEL_TOKENS : 0;
        likeness += a->tokens[a->count - 1 - i] == b->tokens[b->count - 1 - i];
    }
    return likeness;
}

bool label_starts(const Label *start, const Label *whole) {
    return shared_tokens(start, whole, false) == start->count;
}
