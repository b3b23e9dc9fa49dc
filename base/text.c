#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"

static char *reserve(Text *text, size_t more) {
    if (text->data == NULL || text->size + more >= text->capacity) {
        text->capacity = (text->size + more) * 2 + 64;
        text->data = memory_resize(text->data, text->capacity, 1);
    }
    return text->data + text->size;
}

void text_append(Text *text, Slice more) {
    char *end = reserve(text, more.size);
    if (more.size > 0) {
        memcpy(end, more.data, more.size);
    }
    end[more.size] = '\0';
    text->size += more.size;
}

void text_add(Text *text, const char *more) {
    text_append(text, slice_of(more));
}

void text_vprintf(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(NULL, 0, format, arguments);
    if (size > 0) {
        vsnprintf(reserve(text, (size_t)size), (size_t)size + 1, format, again);
        text->size += (size_t)size;
    }
    va_end(again);
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

void text_separate(Text *text, const char *separator) {
    if (text->size > 0) {
        text_add(text, separator);
    }
}

size_t printable_length(Slice text) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    if (bytes[0] < 0x80) {
        return bytes[0] >= 0x20 && bytes[0] != 0x7f;
    }
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || length > text.size) {
        return 0;
    }
    uint32_t code = bytes[0] & (0xffU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    // Two-byte characters below 0xa0 are the C1 controls, which terminals obey.
    static const uint32_t smallest[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < smallest[length] || code > 0x10ffff || surrogate || reorders_text ? 0 : length;
}

void text_add_printable(Text *text, Slice untrusted) {
    while (untrusted.size > 0) {
        const unsigned char *bytes = (const unsigned char *)untrusted.data;
        size_t clean = 0;
        while (clean < untrusted.size) {
            size_t length = printable_length(slice_skip(untrusted, clean));
            if (length == 0) {
                break;
            }
            clean += length;
        }
        text_append(text, (Slice){untrusted.data, clean});
        if (clean < untrusted.size) {
            text_printf(text, "\\x%02x", bytes[clean++]);
        }
        untrusted = slice_skip(untrusted, clean);
    }
}

void text_clear(Text *text) {
    text->size = 0;
    if (text->data != NULL) {
        text->data[0] = '\0';
    }
}

void text_free(Text *text) {
    free(text->data);
    *text = (Text){0};
}

Figure figure_count(uint64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    Figure figure = {0};
    char *out = figure.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            *out++ = ',';
        }
        *out++ = digits[i];
    }
    return figure;
}

Figure figure_bytes(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    while (amount >= 1024 && unit + 1 < COUNT_OF(units)) {
        amount /= 1024;
        unit++;
    }
    Figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", unit > 0, amount, units[unit]);
    return figure;
}
