// A growing string. A zeroed Text is empty.
#pragma once

#include <stdarg.h>

#include "base/slice.h"

typedef struct {
    char *data;
    size_t size, capacity;
} Text;

// For text_reserve.
void text_grow(Text *text, size_t more);

// Makes room for `more` bytes and a NUL, and gives the end of the text.
static inline char *text_reserve(Text *text, size_t more) {
    if (text->data == NULL || text->size + more >= text->capacity) {
        text_grow(text, more);
    }
    return text->data + text->size;
}

static inline void text_append(Text *text, Slice more) {
    char *end = text_reserve(text, more.size);
    text->size += more.size;
    if (more.size > 0) {
        memcpy(end, more.data, more.size);
    }
    end[more.size] = '\0';
}

static inline void text_add(Text *text, const char *more) {
    text_append(text, slice_of(more));
}

// Adds the number in decimal digits, several times as fast as text_printf.
void text_add_count(Text *text, uint64_t count);
void text_printf(Text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vprintf(Text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

// Adds `separator` unless the text is empty.
void text_separate(Text *text, const char *separator);
// Adds untrusted bytes, with control characters and broken UTF-8 written as \xNN.
void text_add_printable(Text *text, Slice untrusted);

// The length of the printable character that starts a text that is not empty, or 0.
size_t printable_length(Slice text);
// The number of bytes before the first character that is not printable.
size_t printable_start(Slice text);

static inline void text_clear(Text *text) {
    text->size = 0;
    if (text->data != NULL) {
        text->data[0] = '\0';
    }
}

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

Figure figure_count(uint64_t count);    // 2,754,704
Figure figure_bytes(uint64_t bytes);    // 2.6 MiB
Figure figure_duration(double seconds); // 1.62 s, 127 ms

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}
