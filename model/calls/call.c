#include "model/calls/call.h"

void call_add_part(Call *call, PartKind kind, const Function *function, const Record *record) {
    CallPart part = {
        kind,        function,           record->level,   record->number,   record->line,
        record->cut, record->size_limit, call->text.size, record->body.size};
    call->reached_size_limit |= record->size_limit != 0;
    VECTOR_PUSH(&call->parts, part);
    text_append(&call->text, record->body);
    if (record->time.size > 0 && record->time.size < sizeof call->end_time) {
        memcpy(call->end_time, record->time.data, record->time.size);
        call->end_time[record->time.size] = '\0';
    }
}

void call_offer_status(Call *call, StatusSource source, Slice status, uint64_t line) {
    if (source <= call->status_source || status.size == 0) {
        return;
    }
    size_t size = status.size < sizeof call->status ? status.size : sizeof call->status - 1;
    memcpy(call->status, status.data, size);
    call->status[size] = '\0';
    call->status_source = source;
    call->status_line = line;
}

void call_clear(Call *call) {
    typeof(call->parts) parts = call->parts;
    Text text = call->text;
    Text raw = call->raw;
    memory_clear(call, sizeof *call);
    call->parts = parts;
    call->text = text;
    call->raw = raw;
    call->parts.count = 0;
    text_clear(&call->text);
    text_clear(&call->raw);
}

void call_copy(Call *to, const Call *from) {
    call_clear(to);
    Call copy = *from;
    copy.parts = to->parts;
    copy.text = to->text;
    copy.raw = to->raw;
    text_append(&copy.raw, text_slice(&from->raw));
    text_append(&copy.text, text_slice(&from->text));
    for (size_t i = 0; i < from->parts.count; i++) {
        VECTOR_PUSH(&copy.parts, from->parts.items[i]);
    }
    *to = copy;
}

void call_free(Call *call) {
    VECTOR_FREE(&call->parts);
    text_free(&call->text);
    text_free(&call->raw);
}

bool call_finalized(const Call *call, const char *type) {
    return call->place.function->finalizes && call_has_arguments(call) && !call_failed(call) &&
           record_opens_with(call_part_body(call, &call->parts.items[0]), type);
}

bool call_made_plan(const Call *call) {
    return call->status_source >= STATUS_FROM_RECORD &&
           call_finalized(call, "CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR");
}

const CallPart *call_last_part(const Call *call, PartKind kind) {
    for (size_t i = call->parts.count; i-- > 0;) {
        if (call->parts.items[i].kind == kind) {
            return &call->parts.items[i];
        }
    }
    return NULL;
}

const CallPart *call_last_holding(const Call *call, RecordContent content) {
    for (size_t i = call->parts.count; i-- > 0;) {
        const CallPart *part = &call->parts.items[i];
        if (part->kind == PART_NESTED && part->function->holds == content) {
            return part;
        }
    }
    return NULL;
}

// Of the recorder's record, a graph's workspace size and overriding shapes describe the call. The
// rest is its outcome.
static uint64_t hash_recorded(uint64_t hash, const Call *call, const CallPart *part) {
    Slice body = call->has_recorded_facts ? call_part_body(call, part) : (Slice){0};
    Slice line;
    while (slice_take_line(&body, &line)) {
        line = slice_trim(slice_without_prefix(line, "i!"));
        if (slice_starts_with(line, "workspaceSize:") || slice_starts_with(line, "uid:") ||
            slice_starts_with(line, "dimA:") || slice_starts_with(line, "strideA:")) {
            hash = hash_slice(hash, line);
        }
    }
    return hash_number(hash, part->cut);
}

uint64_t call_hash(const Call *call, AddressList *addresses) {
    addresses->count = 0;
    uint64_t hash = hash_number(call->version, (uintptr_t)call->place.function);
    if (call->given != NULL) {
        for (size_t i = 0; i < call->given->address_count; i++) {
            VECTOR_PUSH(addresses, call->given->addresses[i]);
        }
        return hash_number(hash, call->given->hash);
    }
    for (size_t i = 0; i < call->parts.count; i++) {
        const CallPart *part = &call->parts.items[i];
        if (part->kind == PART_ARGUMENTS || part->kind == PART_PACK) {
            hash = addresses_set_aside(hash + part->cut, call_part_body(call, part), addresses);
        } else if (part->kind == PART_NESTED && call->place.function->class == CALL_COMPUTE &&
                   part->function->class == CALL_INTERNAL) {
            hash = hash_slice(hash + part->cut, call_part_body(call, part));
        } else if (part->kind == PART_RECORDED &&
                   function_is_reissued_as(call->place.function, REISSUE_GRAPH)) {
            hash = hash_recorded(hash, call, part);
        }
    }
    return hash;
}

const FieldTree *call_parse_part(const Call *call, const CallPart *part, Arena *arena) {
    if (part == NULL) {
        return fields_parse(arena, (Slice){0}, false);
    }
    return fields_parse(arena, call_part_body(call, part), part->cut);
}

const FieldTree *call_parse_arguments(const Call *call, Arena *arena) {
    if (call->given != NULL) {
        FieldTree *tree = ARENA_NEW(arena, FieldTree, 1);
        tree->root = *argument_as_field(call->given->arguments, arena);
        return tree;
    }
    return call_parse_part(call, call_has_arguments(call) ? &call->parts.items[0] : NULL, arena);
}

Slice call_graph_json(const Call *call, Arena *arena) {
    const CallPart *part = call_last_holding(call, HOLDS_GRAPH_JSON);
    const Field *field = field_first(&call_parse_part(call, part, arena)->root);
    return field != NULL && !part->cut ? field->value : (Slice){0};
}

bool call_next_message(const Call *call, TracebackCursor *cursor) {
    while (!traceback_take_message(&cursor->unread, &cursor->message)) {
        if (cursor->next_part == call->parts.count) {
            return false;
        }
        const CallPart *part = &call->parts.items[cursor->next_part++];
        cursor->unread = part->kind == PART_TRACEBACK ? call_part_body(call, part) : (Slice){0};
        cursor->message = (TracebackMessage){.line = part->line};
    }
    return true;
}

bool call_has_warning(const Call *call) {
    TracebackCursor cursor = {0};
    while (call_next_message(call, &cursor)) {
        if (!slice_is(cursor.message.status, STATUS_SUCCESS)) {
            return true;
        }
    }
    return false;
}

bool call_find_reason(const Call *call, const char *status, TracebackMessage *message) {
    TracebackReason reason = {0};
    for (size_t i = 0; i < call->parts.count; i++) {
        const CallPart *part = &call->parts.items[i];
        if (part->kind == PART_TRACEBACK) {
            traceback_find_reason(call_part_body(call, part), part->line, slice_of(status),
                                  &reason);
        }
    }
    *message = reason.message;
    return reason.worth > 0;
}
