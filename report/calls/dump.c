#include "report/calls/dump.h"

#include "model/calls/call_text.h"
#include "report/formats/json.h"

void dump_text(FILE *out, const Call *call, bool with_file, Arena *scratch) {
    Text line = {0};
    call_format_line(&line, call, with_file, scratch);
    text_add(&line, "\n");
    fwrite(line.data, 1, line.size, out);
    text_free(&line);
}

static void add_fields(cJSON *array, const Field *parent) {
    FOR_EACH_FIELD (field, parent) {
        cJSON *object = json_add_object(array, NULL);
        json_add_slice(object, "name", field->name);
        if (field->kind != FIELD_TEXT) {
            json_add_slice(object, field->kind == FIELD_ADDRESS ? "location" : "type", field->type);
        }
        if (field->kind == FIELD_BLOCK) {
            add_fields(json_add_array(object, "fields"), field);
        } else {
            char room[POINTER_TEXT_SIZE];
            json_add_slice(object, "value", field_text(field, room));
        }
    }
}

static void add_messages(cJSON *array, const Call *call, const CallPart *part) {
    Slice body = call_part_body(call, part);
    TracebackMessage message = {0};
    Text reason = {0};
    while (traceback_take_message(&body, &message)) {
        cJSON *object = json_add_object(array, NULL);
        json_add_count(object, "line", part->line + message.line);
        json_add_text(object, "severity", message.is_error ? "error" : "warning");
        json_add_slice(object, "status", message.status);
        text_clear(&reason);
        traceback_format_reason(&reason, &message);
        json_add_slice(object, "reason", text_slice(&reason));
    }
    text_free(&reason);
}

// A search's trial calls have internal records of their own, which follow them.
static void add_nested(cJSON *array, const Call *call, Arena *scratch) {
    cJSON *of_trial = NULL;
    for (size_t i = 0; i < call->parts.count; i++) {
        const CallPart *part = &call->parts.items[i];
        if (part->kind != PART_NESTED) {
            continue;
        }
        bool is_internal = part->function->class == CALL_INTERNAL;
        cJSON *object = json_add_object(is_internal && of_trial != NULL ? of_trial : array, NULL);
        json_add_place(object,
                       &(CallPlace){part->number, part->line, part->function, call->place.thread});
        cJSON_AddBoolToObject(object, "cut", part->cut);
        arena_reset(scratch);
        add_fields(json_add_array(object, "arguments"),
                   &call_parse_part(call, part, scratch)->root);
        cJSON *own = json_add_array(object, "nested");
        if (part->function->class == CALL_COMPUTE) {
            of_trial = own;
        } else if (function_is(part->function, "cudnnBackendExecuteInternal")) {
            of_trial = NULL;
        }
    }
}

void dump_json(FILE *out, const Call *call, Arena *scratch) {
    cJSON *object = json_document();
    json_add_place(object, &call->place);
    json_add_text(object, "time", call->time[0] != '\0' ? call->time : NULL);
    json_add_text(object, "status", call->status_source != STATUS_NOT_LOGGED ? call->status : NULL);
    cJSON_AddBoolToObject(object, "cut", call->parts.items[0].cut);
    arena_reset(scratch);
    add_fields(json_add_array(object, "arguments"), &call_parse_arguments(call, scratch)->root);
    add_nested(json_add_array(object, "nested"), call, scratch);
    cJSON *messages = json_add_array(object, "traceback");
    for (size_t i = 0; i < call->parts.count; i++) {
        if (call->parts.items[i].kind == PART_TRACEBACK) {
            add_messages(messages, call, &call->parts.items[i]);
        }
    }
    json_write(out, object, true);
}
