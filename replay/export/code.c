#include "replay/export/code.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 100, INDENT = 4 };

// The last space after a comma, "&&", "?" or ":" that leaves the line short enough, or else the
// first. Strings are never broken, and arrays only if they are too long for a line.
static size_t find_break(Slice line, size_t room) {
    size_t found[2] = {0, 0}; // outside braces, and anywhere
    bool in_string = false;
    bool in_braces = false;
    for (size_t i = 0; i < line.size && (i <= room || found[1] == 0); i++) {
        char byte = line.data[i];
        in_string ^= byte == '"';
        if (in_string) {
            continue;
        }
        if (slice_starts_with(slice_skip(line, i), " //")) {
            return i <= room ? 0 : found[found[0] == 0];
        }
        in_braces = byte == '{' || (in_braces && byte != '}');
        if (byte == ' ' && i > 0 && strchr(",&?:", line.data[i - 1]) != NULL) {
            found[1] = found[in_braces] = i;
        }
    }
    return found[found[0] == 0];
}

void code_line(Code *code, const char *format, ...) {
    Text whole = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&whole, format, arguments);
    va_end(arguments);
    Slice line = text_slice(&whole);
    code->depth -= slice_starts_with(line, "}");
    int indent = line.size == 0 || line.data[0] == '#' ? 0 : code->depth * INDENT;
    for (size_t end; line.size + (size_t)indent > WIDTH &&
                     (end = find_break(line, indent < WIDTH ? (size_t)(WIDTH - indent) : 0)) > 0;) {
        text_printf(&code->text, "%*s%.*s\n", indent, "", (int)end, line.data);
        line = slice_skip(line, end + 1);
        indent = (code->depth + 2) * INDENT;
    }
    text_printf(&code->text, "%*s%.*s\n", indent, "", SLICE_ARGS(line));
    code->depth += slice_ends_with(line, "{");
    text_free(&whole);
}

// A backslash, also as the trigraph that starts with two question marks, would take the next line
// into a comment. Quotes are escaped by number, so that every quote in a line ends a string.
static void add_escaped(Text *text, Slice raw, bool in_string) {
    for (size_t i = 0; i < raw.size; i++) {
        unsigned char byte = (unsigned char)raw.data[i];
        bool plain = byte >= ' ' && byte <= '~' && byte != '\\' && (byte != '"' || !in_string) &&
                     (byte != '?' || i == 0 || raw.data[i - 1] != '?');
        text_printf(text, plain ? "%c" : "\\%03o", byte);
    }
}

void code_comment(Code *code, const char *format, ...) {
    Text raw = {0};
    Text safe = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&raw, format, arguments);
    va_end(arguments);
    add_escaped(&safe, text_slice(&raw), false);
    int indent = code->depth * INDENT;
    size_t room = (size_t)(indent < WIDTH / 2 ? WIDTH - indent : WIDTH / 2) - strlen("// ");
    Slice rest = text_slice(&safe);
    do {
        const char *space = rest.size > room ? memrchr(rest.data, ' ', room + 1) : NULL;
        Slice line = space != NULL ? slice_between(rest.data, space) : rest;
        text_printf(&code->text, "%*s//%s%.*s\n", indent, "", line.size > 0 ? " " : "",
                    SLICE_ARGS(line));
        rest = slice_skip(rest, line.size + (space != NULL));
    } while (rest.size > 0);
    text_free(&raw);
    text_free(&safe);
}

void code_free(Code *code) {
    text_free(&code->text);
    map_free(&code->names);
    arena_free(&code->arena);
}

const char *code_identifier(Code *code, const char *text) {
    char *identifier = (char *)arena_copy(&code->arena, slice_of(text));
    for (char *at = identifier; *at != '\0'; at++) {
        *at = isalnum((unsigned char)*at) ? *at : '_';
    }
    return identifier;
}

const char *code_name(Code *code, const char *wish) {
    const char *stem = code_identifier(code, wish);
    const char *name = stem;
    size_t *uses = map_get(&code->names, hash_slice(0, slice_of(stem)));
    while (map_get(&code->names, hash_slice(0, slice_of(name))) != NULL) {
        name = arena_printf(&code->arena, "%s_%zu", stem, ++*uses + 1);
    }
    map_put(&code->names, hash_slice(0, slice_of(name)), ARENA_NEW(&code->arena, size_t, 1));
    return name;
}

const char *code_string(Code *code, const char *text) {
    if (text == NULL) {
        return "NULL";
    }
    Text safe = {0};
    add_escaped(&safe, slice_of(text), true);
    const char *literal = arena_printf(&code->arena, "\"%s\"", text_string(&safe));
    text_free(&safe);
    return literal;
}

const char *code_real(Code *code, double value, bool single) {
    value = single ? (float)value : value;
    if (!isfinite(value)) {
        return isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY";
    }
    char digits[40];
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if ((single ? strtof(digits, NULL) : strtod(digits, NULL)) == value) {
            break;
        }
    }
    return arena_printf(&code->arena, "%s%s%s", digits, strpbrk(digits, ".e") != NULL ? "" : ".0",
                        single ? "F" : "");
}

const char *code_integer(Code *code, int64_t value) {
    return value == INT64_MIN ? "INT64_MIN" : arena_printf(&code->arena, "%" PRId64, value);
}

const char *code_size(Code *code, uint64_t value) {
    return value == UINT64_MAX
               ? "UINT64_MAX"
               : arena_printf(&code->arena, "%" PRIu64 "%s", value, value > INT64_MAX ? "U" : "");
}

const char *code_enum(Code *code, const char *type, int64_t value) {
    const char *name = type != NULL ? api_enumerator(slice_of(type), value) : NULL;
    return name != NULL ? name : code_integer(code, value);
}

const char *code_scalar(Code *code, const Scalar *scalar) {
    Arena *arena = &code->arena;
    union {
        float single;
        double real;
        int32_t narrow;
        int64_t wide;
    } number;
    memcpy(&number, scalar->bytes, sizeof number);
    switch (scalar->type) {
    case API_DATA_FLOAT:
        return arena_printf(arena, "&(float){%s}", code_real(code, number.single, true));
    case API_DATA_DOUBLE:
        return arena_printf(arena, "&(double){%s}", code_real(code, number.real, false));
    case API_DATA_INT32:
        return arena_printf(arena, "&(int32_t){%" PRId32 "}", number.narrow);
    case API_DATA_INT64:
        return arena_printf(arena, "&(int64_t){%s}", code_integer(code, number.wide));
    default:
        return arena_printf(arena, "&(uint64_t){0x%" PRIx64 "} /* %s */", (uint64_t)number.wide,
                            api_data_type(scalar->type)->name);
    }
}
