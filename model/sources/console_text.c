#include "model/sources/console_text.h"

void console_text_add(ConsoleText *text, uint64_t number, Slice line) {
    VECTOR_PUSH(&text->index, ((ConsoleLine){number, text->lines.size, 0}));
    text_append(&text->lines, line);
    text_add(&text->lines, "\n");
}

static void join_line(Text *joined, Slice line) {
    static const char box_side[] = "\xe2\x94\x82";
    while (slice_take(&line, " ") || slice_take(&line, ">") || slice_take(&line, "#") ||
           slice_take(&line, "|") || slice_take(&line, box_side)) {
    }
    line = slice_without_suffix(slice_trim(line), box_side);
    char *end = text_reserve(joined, line.size);
    for (size_t i = 0; i < line.size; i++) {
        char c = line.data[i];
        if (c == '\\') {
            i += i + 1 < line.size && line.data[i + 1] == 'n';
        } else if (c != ' ' && c != '\t') {
            *end++ = c;
        }
    }
    *end = '\0';
    joined->size = (size_t)(end - joined->data);
}

void console_text_join(ConsoleText *text) {
    text_clear(&text->joined);
    for (size_t i = 0; i < text->index.count; i++) {
        ConsoleLine *line = &text->index.items[i];
        size_t end = i + 1 < text->index.count ? line[1].start : text->lines.size;
        line->joined_start = text->joined.size;
        join_line(&text->joined, (Slice){text->lines.data + line->start, end - 1 - line->start});
    }
}

void console_text_advance(ConsoleText *text) {
    size_t kept = text->index.count - text->fresh_lines;
    size_t dropped = kept > 0 ? text->index.items[text->fresh_lines].start : text->lines.size;
    for (size_t i = 0; i < kept; i++) {
        text->index.items[i] = text->index.items[i + text->fresh_lines];
        text->index.items[i].start -= dropped;
    }
    text->index.count = kept;
    if (dropped > 0) {
        text->lines.size -= dropped;
        memmove(text->lines.data, text->lines.data + dropped, text->lines.size + 1);
    }
}

void console_text_free(ConsoleText *text) {
    text_free(&text->lines);
    text_free(&text->joined);
    VECTOR_FREE(&text->index);
}

const ConsoleLine *console_text_line(const ConsoleText *text, const char *place) {
    size_t offset = (uintptr_t)place - (uintptr_t)text->lines.data;
    bool is_joined = offset > text->lines.size;
    offset = is_joined ? (size_t)(place - text->joined.data) : offset;
    size_t low = 0;
    for (size_t high = text->index.count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        const ConsoleLine *line = &text->index.items[middle];
        *((is_joined ? line->joined_start : line->start) <= offset ? &low : &high) = middle;
    }
    return &text->index.items[low];
}

Slice slice_before(Slice text, const char *place, size_t size) {
    return slice_between((size_t)(place - text.data) > size ? place - size : text.data, place);
}

Slice slice_from(Slice text, const char *place, size_t size) {
    Slice rest = slice_between(place, slice_end(text));
    return (Slice){place, rest.size < size ? rest.size : size};
}

const char *slice_find_last(Slice text, const char *needle) {
    const char *last = NULL;
    for (Slice before; slice_take_until(&text, needle, &before);) {
        last = slice_end(before);
    }
    return last;
}
