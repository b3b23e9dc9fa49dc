// Writes C source: wrapped lines, literals, and names that do not clash.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/text.h"
#include "replay/plan/values.h"

// Zeroed, it is empty.
typedef struct {
    Text text;
    int depth; // of braces
    Map names;
    Arena arena;
} Code;

// Indents by the braces that lines end and start with, and wraps after commas.
void code_line(Code *code, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Wraps between words. Whatever its bytes, the text stays a comment.
void code_comment(Code *code, const char *format, ...) __attribute__((format(printf, 2, 3)));
void code_free(Code *code);

// What these give lasts as long as the code.
// The text, with an underscore for each byte that is no letter or digit.
const char *code_identifier(Code *code, const char *text);
// An identifier that has not been given before.
const char *code_name(Code *code, const char *wish);
// A string literal of any bytes, or NULL.
const char *code_string(Code *code, const char *text);
const char *code_real(Code *code, double value, bool single);
const char *code_integer(Code *code, int64_t value);
const char *code_size(Code *code, uint64_t value);
// By name, if the enumeration (which may be NULL) has one for it.
const char *code_enum(Code *code, const char *type, int64_t value);
// "&(float){1}"
const char *code_scalar(Code *code, const Scalar *scalar);
