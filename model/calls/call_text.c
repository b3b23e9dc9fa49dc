#include "model/calls/call_text.h"

#include <inttypes.h>
#include <stdio.h>

Slice field_shown_value(const Field *field, char room[static POINTER_TEXT_SIZE]) {
    if (field->kind == FIELD_BLOCK) {
        Slice type = field->type;
        return slice_take(&type, "CUDNN_BACKEND_") ? slice_without_suffix(type, "_DESCRIPTOR")
                                                   : slice_of("");
    }
    Field shown = {.value = field_text(field, room)};
    return field_is_null(field) ? slice_of("NULL") : field_symbol(&shown);
}

static void format_fields(Text *text, const Field *parent) {
    bool first = true;
    FOR_EACH_FIELD (field, parent) {
        // Nearly every call repeats the device's properties; `summary` shows them once.
        if (slice_is(field->name, "deviceProp")) {
            continue;
        }
        if (!first) {
            text_add(text, ", ");
        }
        first = false;
        text_append(text, field->name);
        char room[POINTER_TEXT_SIZE];
        Slice value = field_shown_value(field, room);
        if (field->kind != FIELD_BLOCK || value.size > 0) {
            text_add(text, "=");
            text_append(text, value);
        }
        if (field->kind == FIELD_BLOCK) {
            text_add(text, "{");
            format_fields(text, field);
            text_add(text, "}");
        }
    }
}

void call_format_arguments(Text *text, const Call *call, Arena *scratch) {
    text_add(text, call->place.function->name);
    if (!call_has_arguments(call)) {
        text_add(text, "(arguments not logged)");
        return;
    }
    arena_reset(scratch);
    text_add(text, "(");
    format_fields(text, &call_parse_arguments(call, scratch)->root);
    text_add(text, call->parts.items[0].cut ? " [cut])" : ")");
}

void call_format_place(Text *text, const CallPlace *place, bool with_file) {
    text_add(text, "#");
    text_add_count(text, place->number);
    text_add(text, " ");
    text_add(text, with_file ? place->thread->process->file : "line");
    text_add(text, with_file ? ":" : " ");
    text_add_count(text, place->line);
    text_add(text, " ");
    text_add_count(text, place->thread->process->id);
    text_add(text, "/");
    text_add_count(text, place->thread->id);
    text_add(text, " ");
}

void call_format_line(Text *text, const Call *call, bool with_file, Arena *scratch) {
    size_t start = text->size;
    call_format_place(text, &call->place, with_file);
    call_format_arguments(text, call, scratch);
    if (call->status_source != STATUS_NOT_LOGGED) {
        text_add(text, " -> ");
        text_add(text, call->status);
    }
    uint64_t nested = 0;
    uint64_t tracebacks = 0;
    for (size_t i = 0; i < call->parts.count; i++) {
        nested += call->parts.items[i].kind == PART_NESTED;
        tracebacks += call->parts.items[i].kind == PART_TRACEBACK;
    }
    if (nested > 0) {
        text_printf(text, " [%" PRIu64 " nested]", nested);
    }
    if (tracebacks > 0) {
        text_add(text, " [traceback]");
    }
    start += printable_start(slice_skip(text_slice(text), start));
    if (start < text->size) {
        Text rest = {0};
        text_append(&rest, slice_skip(text_slice(text), start));
        text->size = start;
        text_add_printable(text, text_slice(&rest));
        text_free(&rest);
    }
}

Figure figure_version(uint64_t version) {
    // 9.0 made room for two-digit minor versions.
    uint64_t major_unit = version >= 90000 ? 10000 : 1000;
    Figure figure;
    snprintf(figure.text, sizeof figure.text, "%" PRIu32 ".%" PRIu32 ".%" PRIu32,
             (uint32_t)(version / major_unit), (uint32_t)(version % major_unit / 100),
             (uint32_t)(version % 100));
    return figure;
}
