// Writes Python: literals, and lines that are wrapped at 100 columns.
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "model/values/argument.h"

// Writes lines of code, each `depth` levels further in. A line that starts with "# " is a comment.
void python_write(FILE *out, int depth, Slice lines);
// Writes a comment. Whatever its bytes are, the text stays a comment.
void python_write_comment(FILE *out, int depth, const char *text);

// A string literal of any bytes.
const char *python_string(Arena *arena, const char *text);
// The shortest literal that gives the same number, as a float if `single` is set.
const char *python_real(Arena *arena, double value, bool single);
// The 64 bits as a signed hexadecimal number, which PyTorch takes for an int64.
const char *python_bits(Arena *arena, uint64_t bits);
// "2, 16, 8"
const char *python_items(Arena *arena, Integers integers);
// "(2, 16, 8)"
const char *python_tuple(Arena *arena, Integers integers);
// A list, in a short form such as "[50] * 4" where there is one.
const char *python_list(Arena *arena, Integers integers);

static inline const char *python_bool(bool value) {
    return value ? "True" : "False";
}
