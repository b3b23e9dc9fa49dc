#include "replay/pytorch/python.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "model/values/tensor.h"

enum { WIDTH = 100, INDENT = 4, SHORTEST_RUN = 4 };

static void write_line(FILE *out, size_t indent, const char *start, Slice text) {
    fprintf(out, "%*s%s%.*s\n", text.size > 0 ? (int)indent : 0, "", start, SLICE_ARGS(text));
}

static void write_comment(FILE *out, size_t indent, Slice text) {
    Text safe = {0};
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        text_printf(&safe, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    size_t room = WIDTH - indent - strlen("# ");
    for (Slice rest = slice_trim(text_slice(&safe)); rest.size > 0;) {
        size_t size = rest.size > room ? room : rest.size;
        while (size > 0 && size < rest.size && rest.data[size] != ' ') {
            size--;
        }
        size = size > 0 ? size : room;
        write_line(out, indent, "# ", slice_trim((Slice){rest.data, size}));
        rest = slice_trim(slice_skip(rest, size));
    }
    text_free(&safe);
}

void python_write_comment(FILE *out, int depth, const char *text) {
    write_comment(out, (size_t)depth * INDENT, slice_of(text));
}

// Gives the position after the string or the bracket that opens at `at`, or else `at + 1`.
static size_t skip_item(Slice code, size_t at) {
    char first = code.data[at++];
    if (first == '"') {
        // python_string never puts a quote inside a string.
        const char *end = slice_find(slice_skip(code, at), "\"");
        return end != NULL ? (size_t)(end - code.data) + 1 : code.size;
    }
    if (strchr("([{", first) == NULL) {
        return at;
    }
    while (at < code.size && strchr(")]}", code.data[at]) == NULL) {
        at = skip_item(code, at);
    }
    return at < code.size ? at + 1 : at;
}

static void write_code(FILE *out, size_t indent, Slice code);

// Fills lines with what stood between two brackets, and breaks them after its own commas.
static void write_items(FILE *out, size_t indent, Slice items) {
    while (items.size > 0) {
        size_t end = 0;
        for (size_t at = 0; at < items.size && (end == 0 || indent + at <= WIDTH);) {
            at = skip_item(items, at);
            bool may_break = at == items.size || items.data[at - 1] == ',' ||
                             slice_starts_with(slice_skip(items, at), " for ");
            end = may_break && (end == 0 || indent + at <= WIDTH) ? at : end;
        }
        write_code(out, indent, (Slice){items.data, end});
        items = slice_trim(slice_skip(items, end));
    }
}

// A line that is too long is opened at its widest pair of brackets.
static void write_code(FILE *out, size_t indent, Slice code) {
    size_t open = 0;
    size_t close = 0;
    for (size_t at = 0; indent + code.size > WIDTH && at < code.size;) {
        size_t end = skip_item(code, at);
        if (code.data[at] != '"' && end - 1 - at > close - open) {
            open = at;
            close = end - 1;
        }
        at = end;
    }
    if (close <= open + 1) {
        write_line(out, indent, "", code);
        return;
    }
    write_line(out, indent, "", (Slice){code.data, open + 1});
    write_items(out, indent + INDENT, slice_between(code.data + open + 1, code.data + close));
    write_code(out, indent, slice_skip(code, close));
}

void python_write(FILE *out, int depth, Slice lines) {
    for (Slice line; slice_take_line(&lines, &line);) {
        size_t indent = (size_t)depth * INDENT;
        while (slice_take(&line, " ")) {
            indent++;
        }
        if (slice_take(&line, "# ")) {
            write_comment(out, indent, line);
        } else {
            write_code(out, indent, line);
        }
    }
}

const char *python_string(Arena *arena, const char *text) {
    Text literal = {0};
    text_add(&literal, "\"");
    for (const unsigned char *next = (const unsigned char *)text; *next != '\0'; next++) {
        bool is_plain = *next >= ' ' && *next <= '~' && *next != '"' && *next != '\\';
        text_printf(&literal, is_plain ? "%c" : "\\x%02x", *next);
    }
    text_add(&literal, "\"");
    return arena_take_text(arena, &literal);
}

const char *python_real(Arena *arena, double value, bool single) {
    if (!isfinite(value)) {
        return isnan(value) ? "torch.nan" : value > 0 ? "torch.inf" : "-torch.inf";
    }
    if (value == trunc(value) && fabs(value) < 1e15) {
        return arena_printf(arena, "%.1f", value);
    }
    for (int digits = 1;; digits++) {
        const char *text = arena_printf(arena, "%.*g", digits, value);
        double read = strtod(text, NULL);
        if (read == value || (single && (float)read == (float)value)) {
            return strpbrk(text, ".e") != NULL ? text : arena_printf(arena, "%s.0", text);
        }
    }
}

const char *python_bits(Arena *arena, uint64_t bits) {
    bool is_negative = bits >> 63 != 0;
    return arena_printf(arena, "%s0x%" PRIX64, is_negative ? "-" : "",
                        is_negative ? 0 - bits : bits);
}

const char *python_items(Arena *arena, Integers integers) {
    Text text = {0};
    integers_format(&text, integers, ", ");
    return arena_take_text(arena, &text);
}

const char *python_tuple(Arena *arena, Integers integers) {
    return arena_printf(arena, "(%s%s)", python_items(arena, integers),
                        integers.count == 1 ? "," : "");
}

// The period of 1, 2, 3, 1, 2, 3, 1 and the like, or 0 for other integers.
static size_t counting_period(Integers integers) {
    size_t period = 0;
    while (period < integers.count && integers.items[period] == (int64_t)period + 1) {
        period++;
    }
    for (size_t i = period; period > 0 && i < integers.count; i++) {
        period = integers.items[i] == integers.items[i - period] ? period : 0;
    }
    return period;
}

const char *python_list(Arena *arena, Integers integers) {
    if (integers.count >= SHORTEST_RUN && integers_all_are(integers, integers.items[0])) {
        return arena_printf(arena, "[%" PRId64 "] * %zu", integers.items[0], integers.count);
    }
    size_t period = integers.count >= (size_t)2 * SHORTEST_RUN ? counting_period(integers) : 0;
    return period > 0
               ? arena_printf(arena, "[1 + i %% %zu for i in range(%zu)]", period, integers.count)
               : arena_printf(arena, "[%s]", python_items(arena, integers));
}
