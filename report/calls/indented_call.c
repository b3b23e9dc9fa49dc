#include "report/calls/indented_call.h"

#include <inttypes.h>

#include "model/calls/call_text.h"

// The JSON record of a graph is one line of up to 64 KiB, and repeats the arguments.
enum { INDENT = 2, LONGEST_LINE = 400 };

// Empties `line`.
static void add_line(Text *text, size_t depth, Text *line) {
    Slice shown = {line->data, line->size < LONGEST_LINE ? line->size : LONGEST_LINE};
    text_printf(text, "%*s", (int)(depth * INDENT), "");
    text_add_printable(text, shown);
    if (shown.size < line->size) {
        text_printf(text, " ... (%s more characters; dump --raw has them)",
                    figure_count(line->size - shown.size).text);
    }
    text_add(text, "\n");
    text_clear(line);
}

static void add_fields(Text *text, size_t depth, const Field *parent, Text *line) {
    FOR_EACH_FIELD (field, parent) {
        text_append(line, field->name);
        text_add(line, field->name.size > 0 ? ":" : "");
        Slice value = field_shown_value(field, (char[POINTER_TEXT_SIZE]){0});
        if (value.size > 0) {
            text_separate(line, " ");
            text_append(line, value);
        }
        add_line(text, depth, line);
        add_fields(text, depth + 1, field, line);
    }
}

static void add_record(Text *text, size_t depth, const FieldTree *tree, bool cut, Text *line) {
    add_fields(text, depth, &tree->root, line);
    if (cut) {
        text_add(line, "[the record is cut here]");
        add_line(text, depth, line);
    }
}

static void add_traceback(Text *text, const Call *call, Text *line) {
    TracebackCursor cursor = {0};
    while (call_next_message(call, &cursor)) {
        text_printf(line,
                    "%s at line %" PRIu64 ": %.*s: ", cursor.message.is_error ? "error" : "warning",
                    cursor.message.line, SLICE_ARGS(cursor.message.status));
        traceback_format_reason(line, &cursor.message);
        add_line(text, 1, line);
    }
}

void indented_call_format(Text *text, const Call *call, Arena *scratch) {
    Text line = {0};
    arena_reset(scratch);
    add_record(text, 1, call_parse_arguments(call, scratch), call->parts.items[0].cut, &line);
    for (size_t i = 1; i < call->parts.count; i++) {
        const CallPart *part = &call->parts.items[i];
        if (part->kind == PART_TRACEBACK || part->kind == PART_STATUS) {
            continue;
        }
        text_printf(&line, "#%" PRIu64 " line %" PRIu64 " %s", part->number, part->line,
                    part->function->name);
        add_line(text, 1, &line);
        arena_reset(scratch);
        add_record(text, 2, call_parse_part(call, part, scratch), part->cut, &line);
    }
    add_traceback(text, call, &line);
    text_free(&line);
}
