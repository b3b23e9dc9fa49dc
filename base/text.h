// A growing string. A zeroed Text is empty.
#pragma once

#include <stdarg.h>

#include "base/slice.h"

typedef struct {
    char *data;
    size_t size, capacity;
} Text;

void text_append(Text *text, Slice more);
void text_add(Text *text, const char *more);
void text_printf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(Text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

// Adds `separator` unless the text is empty.
void text_separate(Text *text, const char *separator);
// Adds untrusted bytes, with control characters and broken UTF-8 written as \xNN.
void text_add_printable(Text *text, Slice untrusted);

// The length of the printable character that starts a text that is not empty, or 0.
size_t printable_length(Slice text);

void text_clear(Text *text);
void text_free(Text *text);

// Both are valid until the text next changes.
static inline Slice text_slice(const Text *text) {
    return (Slice){text->data, text->size};
}
static inline const char *text_string(const Text *text) {
    return text->data != NULL ? text->data : "";
}

// Short formatted numbers, returned by value so that they can stand in an argument list.
typedef struct {
    char text[32];
} Figure;

Figure figure_count(uint64_t count); // 2,754,704
Figure figure_bytes(uint64_t bytes); // 2.6 MiB

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
