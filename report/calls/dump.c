// A dump is as large as its log, so its JSON is written as text without building a document.
#include "report/calls/dump.h"

#include "base/json.h"
#include "model/calls/call_text.h"
#include "report/calls/dump_recorded.h"

static void write_line(FILE *out, Text *line) {
    text_add(line, "\n");
    fwrite(line->data, 1, line->size, out);
    text_free(line);
}

// A line has room for most calls from the start, which saves moving it as it grows.
static Text line_for(const Call *call) {
    Text line = {0};
    text_reserve(&line, call->text.size + 256);
    return line;
}

void dump_text(FILE *out, const Call *call, bool with_file, Arena *scratch) {
    Text line = line_for(call);
    call_format_line(&line, call, with_file, scratch);
    dump_add_recorded_text(&line, call, scratch);
    write_line(out, &line);
}

// In these functions, `opening` is the JSON that stands before the value, with the key.
static inline void add_string(Text *line, const char *opening, Slice value) {
    text_add(line, opening);
    json_format_string(line, value);
}

static inline void add_count(Text *line, const char *opening, uint64_t value) {
    text_add(line, opening);
    text_add_count(line, value);
}

static void add_string_or_null(Text *line, const char *opening, bool known, const char *value) {
    text_add(line, opening);
    if (known) {
        json_format_string(line, slice_of(value));
    } else {
        text_add(line, "null");
    }
}

static void begin_item(Text *line) {
    if (line->data[line->size - 1] != '[') {
        text_add(line, ",");
    }
}

static void add_fields(Text *line, const Field *parent) {
    text_add(line, "[");
    FOR_EACH_FIELD (field, parent) {
        begin_item(line);
        add_string(line, "{\"name\":", field->name);
        if (field->kind == FIELD_ADDRESS) {
            add_string(line, ",\"location\":", field->type);
        } else if (field->kind != FIELD_TEXT) {
            add_string(line, ",\"type\":", field->type);
        }
        if (field->kind == FIELD_BLOCK) {
            text_add(line, ",\"fields\":");
            add_fields(line, field);
        } else {
            char room[POINTER_TEXT_SIZE];
            add_string(line, ",\"value\":", field_text(field, room));
        }
        text_add(line, "}");
    }
    text_add(line, "]");
}

static void add_place(Text *line, const CallPlace *place) {
    add_count(line, "\"call\":", place->number);
    add_string(line, ",\"file\":", slice_of(place->thread->process->file));
    add_count(line, ",\"line\":", place->line);
    add_count(line, ",\"process\":", place->thread->process->id);
    add_count(line, ",\"thread\":", place->thread->id);
    add_string(line, ",\"function\":", slice_of(place->function->name));
}

static void add_arguments(Text *line, bool cut, const FieldTree *arguments) {
    text_add(line, cut ? ",\"cut\":true,\"arguments\":" : ",\"cut\":false,\"arguments\":");
    add_fields(line, &arguments->root);
}

static void add_messages(Text *line, const Call *call, const CallPart *part) {
    Slice body = call_part_body(call, part);
    TracebackMessage message = {0};
    Text reason = {0};
    while (traceback_take_message(&body, &message)) {
        begin_item(line);
        add_count(line, "{\"line\":", part->line + message.line);
        add_string(line, ",\"severity\":", slice_of(message.is_error ? "error" : "warning"));
        add_string(line, ",\"status\":", message.status);
        text_clear(&reason);
        traceback_format_reason(&reason, &message);
        add_string(line, ",\"reason\":", text_slice(&reason));
        text_add(line, "}");
    }
    text_free(&reason);
}

// Leaves the object, and its own list of nested calls, open.
static void begin_nested(Text *line, const Call *call, const CallPart *part, Arena *scratch) {
    begin_item(line);
    text_add(line, "{");
    add_place(line, &(CallPlace){part->number, part->line, part->function, call->place.thread});
    arena_reset(scratch);
    add_arguments(line, part->cut, call_parse_part(call, part, scratch));
    text_add(line, ",\"nested\":[");
}

// A search's trial calls have internal records of their own, which follow them. Those are listed
// inside the trial, up to the one that executes it or the next trial.
static void add_nested(Text *line, const Call *call, Arena *scratch) {
    Text after_trial = {0}; // other calls that were logged among a trial's internal records
    bool in_trial = false;
    for (size_t i = 0; i <= call->parts.count; i++) {
        const CallPart *part = i < call->parts.count ? &call->parts.items[i] : NULL;
        if (part != NULL && part->kind != PART_NESTED) {
            continue;
        }
        bool ends_trial = part == NULL || part->function->class == CALL_COMPUTE;
        if (!ends_trial) {
            bool is_deferred = in_trial && part->function->class != CALL_INTERNAL;
            Text *list = is_deferred ? &after_trial : line;
            begin_nested(list, call, part, scratch);
            text_add(list, "]}");
            ends_trial = part->function->holds == HOLDS_EXECUTED_ENGINE;
        }
        if (in_trial && ends_trial) {
            text_append(line, text_slice(&after_trial));
            in_trial = false;
        }
        if (part != NULL && part->function->class == CALL_COMPUTE) {
            begin_nested(line, call, part, scratch);
            text_clear(&after_trial);
            text_add(&after_trial, "]}");
            in_trial = true;
        }
    }
    text_free(&after_trial);
}

void dump_json(FILE *out, const Call *call, Arena *scratch) {
    Text line = line_for(call);
    text_add(&line, "{\"schema\":1,");
    add_place(&line, &call->place);
    add_string_or_null(&line, ",\"time\":", call->time[0] != '\0', call->time);
    add_string_or_null(&line, ",\"status\":", call->status_source != STATUS_NOT_LOGGED,
                       call->status);
    arena_reset(scratch);
    add_arguments(&line, call->parts.items[0].cut, call_parse_arguments(call, scratch));
    text_add(&line, ",\"nested\":[");
    add_nested(&line, call, scratch);
    text_add(&line, "],\"traceback\":[");
    for (size_t i = 0; i < call->parts.count; i++) {
        if (call->parts.items[i].kind == PART_TRACEBACK) {
            add_messages(&line, call, &call->parts.items[i]);
        }
    }
    text_add(&line, "]");
    dump_add_recorded_json(&line, call, scratch);
    text_add(&line, "}");
    write_line(out, &line);
}
