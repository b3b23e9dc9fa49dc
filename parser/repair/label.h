// What stands before the text of each line: quote marks, time stamps, line numbers, the name of a
// rank. No form is known in advance; lines are matched with a header by comparing their labels.
#pragma once

#include "base/text.h"

enum { LABEL_TOKENS = 32 };

// A label is a list of words, numbers and punctuation, without spaces and time stamps. If it is too
// long, its first and last tokens are kept.
typedef struct {
    uint64_t key;   // equal for equal labels
    uint64_t shape; // equal for labels that differ in their numbers at most
    size_t count;
    uint64_t tokens[LABEL_TOKENS];
} Label;

void label_read(Slice prefix, Label *label);
// Adds the text of a prefix without its time stamps.
void label_format(Text *text, Slice prefix);

// Copies only the tokens that are in use.
static inline void label_copy(Label *to, const Label *from) {
    memcpy(to, from, offsetof(Label, tokens) + from->count * sizeof from->tokens[0]);
}

// How many of its numbers have risen, as line numbers do; 0 if `later` differs in any other way.
size_t label_risen_numbers(const Label *earlier, const Label *later);
bool label_starts(const Label *start, const Label *whole);
// Whether `whole` is `part` with something else before or after it, such as a progress bar.
bool label_is_part_of(const Label *part, const Label *whole);
// A score for how alike two labels are. Each equal token at the same distance from the start adds
// much, and each at the same distance from the end adds a little.
size_t label_likeness(const Label *a, const Label *b);
