#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/memory.h"

void text_grow(Text *text, size_t more) {
    text->capacity = (text->size + more) * 2 + 64;
    text->data = memory_resize(text->data, text->capacity, 1);
}

void text_add_count(Text *text, uint64_t count) {
    char digits[20];
    char *start = digits + sizeof digits;
    do {
        *--start = (char)('0' + count % 10);
        count /= 10;
    } while (count > 0);
    text_append(text, slice_between(start, digits + sizeof digits));
}

void text_vprintf(Text *text, const char *format, va_list arguments) {
    char small[256]; // Most results fit, and are then formatted only once.
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(small, sizeof small, format, arguments);
    if (size >= (int)sizeof small) {
        vsnprintf(text_reserve(text, (size_t)size), (size_t)size + 1, format, again);
        text->size += (size_t)size;
    } else if (size > 0) {
        text_append(text, (Slice){small, (size_t)size});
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

#define IS_NOT_PRINTABLE_ASCII(byte) (((byte) < ' ') | ((byte) > '~'))

size_t printable_start(Slice text) {
    const char *at = text.data;
    const char *end = slice_end(text);
    for (size_t length = 1; at != end && length > 0; at += length) {
        BYTES_ADVANCE_UNTIL(at, end, IS_NOT_PRINTABLE_ASCII)
        length = at < end ? printable_length(slice_between(at, end)) : 0;
    }
    return (size_t)(at - text.data);
}

void text_add_printable(Text *text, Slice untrusted) {
    while (untrusted.size > 0) {
        size_t clean = printable_start(untrusted);
        text_append(text, (Slice){untrusted.data, clean});
        if (clean < untrusted.size) {
            text_printf(text, "\\x%02x", (unsigned char)untrusted.data[clean++]);
        }
        untrusted = slice_skip(untrusted, clean);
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

Figure figure_duration(double seconds) {
    Figure figure;
    bool in_seconds = seconds >= 0.9995;
    snprintf(figure.text, sizeof figure.text, seconds >= 100 ? "%.0f %s" : "%.3g %s",
             in_seconds ? seconds : seconds * 1e3, in_seconds ? "s" : "ms");
    return figure;
}
