// A call stays open until its thread starts another, since its status may still come. Finished
// calls queue behind open ones so that they leave in order. A thread that has gone quiet would
// hold the queue for ever, so its call is closed once the queue is full.
#include "model/calls/assembler.h"

#include "model/calls/indentation.h"
#include "model/calls/nesting.h"

enum {
    QUEUE_BYTES = 24 * 1024 * 1024,
    SPARE_BYTES = 1024 * 1024,
    LARGEST_SPARE = 160 * 1024,
    SMALL_BYTES = 2048,
    MOST_PACKS = 128,
};

typedef struct {
    const LogThread *thread;
    Call *current;
    // The call before a run of descriptor destructions. Destructors run between a failed call and
    // the handler that asks for its error string.
    Call *before_cleanup;
    // A bystander that came while the thread had no open call. The recorder's record may follow it.
    Call *bystander;
    uint64_t last_arrival; // the value of `arrivals` at its last record
    bool after_gap;
    bool has_called; // since the start of the log, or the last gap
    Call *last_pack; // or NULL
} ThreadState;

typedef struct {
    Call *first;
    size_t bytes;
} SpareCalls;

struct Assembler {
    FunctionNames *names;
    CallListener listener;
    Map threads, latest_by_writer;
    ThreadState *latest;        // of the last record that named its thread
    ThreadState *latest_idle;   // the same, among those that were not awaiting a status record
    ThreadState *guessed_owner; // of the last call whose record did not name its thread
    Call *guessed_call;
    Call *head, *tail;
    SpareCalls spare[2]; // with small buffers, and with large ones
    size_t queued_bytes, pack_count;
    uint64_t arrivals;         // counts the records
    uint64_t last_before_loss; // the value of `arrivals` at the last loss of unknown thread
    Text nested;               // a flat record, indented again
    bool has_status_records, stopped;
};

static ThreadState *state_of(Assembler *assembler, const Trailer *ids) {
    ThreadState *state = assembler->latest;
    if (state != NULL && state->thread->id == ids->thread &&
        state->thread->process->id == ids->process &&
        state->thread->process->writer == ids->writer) {
        return state;
    }
    uint64_t key = hash_number(hash_number(ids->writer, ids->process), ids->thread);
    state = map_get(&assembler->threads, key);
    if (state == NULL) {
        const LogThread *made = assembler->listener.thread_of(assembler->listener.context, ids);
        if (made == NULL) {
            return NULL;
        }
        state = memory_zeroed(1, sizeof *state);
        state->thread = made;
        map_put(&assembler->threads, key, state);
    }
    return state;
}

static bool awaits_status_record(const Assembler *assembler, const Call *call) {
    return call != NULL && assembler->has_status_records &&
           call->place.function->has_status_record && call_has_arguments(call) &&
           call->status_source != STATUS_FROM_RECORD &&
           call->parts.items[call->parts.count - 1].kind != PART_TRACEBACK;
}

static void close_call(Call **call) {
    if (*call != NULL) {
        (*call)->open = false;
        *call = NULL;
    }
}

static size_t memory_of(const Call *call) {
    return sizeof *call + call->parts.capacity * sizeof(CallPart) + call->text.capacity +
           call->raw.capacity;
}

static void add_part(Assembler *assembler, Call *call, PartKind kind, const Function *function,
                     const Record *record) {
    assembler->queued_bytes -= memory_of(call);
    call_add_part(call, kind, function, record);
    if (assembler->listener.keeps_raw && kind != PART_PACK) {
        record_format(&call->raw, record);
    }
    assembler->queued_bytes += memory_of(call);
}

// Sets the call's raw text to both texts joined. Either may be that raw text itself.
static void set_raw(Assembler *assembler, Call *call, const Text *first, const Text *second) {
    if (!assembler->listener.keeps_raw) {
        return;
    }
    Text joined = {0};
    text_append(&joined, text_slice(first));
    text_append(&joined, text_slice(second));
    assembler->queued_bytes += joined.capacity - call->raw.capacity;
    text_free(&call->raw);
    call->raw = joined;
}

static Call *queue_call(Assembler *assembler, ThreadState *state, PartKind kind,
                        const Function *function, const Record *record) {
    SpareCalls *spare =
        &assembler->spare[record->body.size > SMALL_BYTES / 2 || function->finalizes];
    Call *call = spare->first;
    if (call != NULL) {
        spare->first = call->next;
        spare->bytes -= memory_of(call);
        call_clear(call);
    } else {
        call = memory_zeroed(1, sizeof *call);
    }
    call->place = (CallPlace){record->number, record->line, function, state->thread};
    call->after_gap = state->after_gap;
    state->after_gap = false;
    call->version = record->version;
    call->tf32_override = record->trailer.tf32_override;
    call->gpu = record->trailer.gpu;
    call->handle = record->trailer.handle;
    call->stream = record->trailer.stream;
    if (record->time.size > 0 && record->time.size < sizeof call->time) {
        memcpy(call->time, record->time.data, record->time.size);
    }
    call->previous = assembler->tail;
    *(assembler->tail != NULL ? &assembler->tail->next : &assembler->head) = call;
    assembler->tail = call;
    assembler->queued_bytes += memory_of(call);
    add_part(assembler, call, kind, function, record);
    return call;
}

static void release(Assembler *assembler, Call *call) {
    *(call->previous != NULL ? &call->previous->next : &assembler->head) = call->next;
    *(call->next != NULL ? &call->next->previous : &assembler->tail) = call->previous;
    assembler->queued_bytes -= memory_of(call);
    if (call == assembler->guessed_call) {
        assembler->guessed_call = NULL;
    }
    if (call->open) {
        const LogThread *thread = call->place.thread;
        ThreadState *state =
            state_of(assembler, &(Trailer){thread->process->writer, thread->process->id,
                                           .thread = thread->id});
        close_call(state->current == call     ? &state->current
                   : state->bystander == call ? &state->bystander
                                              : &state->before_cleanup);
    }
    if (!assembler->stopped) {
        assembler->stopped = !assembler->listener.on_call(assembler->listener.context, call);
    }
    SpareCalls *spare = &assembler->spare[call->text.capacity > SMALL_BYTES];
    if (spare->bytes < SPARE_BYTES && call->text.capacity <= LARGEST_SPARE) {
        call->next = spare->first;
        spare->first = call;
        spare->bytes += memory_of(call);
    } else {
        call_free(call);
        free(call);
    }
}

static void finish_call(Assembler *assembler, Call **open) {
    Call *call = *open;
    close_call(open);
    if (call != NULL && assembler->listener.assembly_in_any_order &&
        call->place.function->only_assembles && !call_failed(call)) {
        release(assembler, call);
    }
}

static Call *open_call(Assembler *assembler, ThreadState *state, PartKind kind,
                       const Function *function, const Record *record) {
    if (!function->destroys_descriptor) {
        finish_call(assembler, &state->before_cleanup);
    } else if (state->current != NULL && !state->current->place.function->destroys_descriptor) {
        state->before_cleanup = state->current;
        state->current = NULL;
    }
    finish_call(assembler, &state->current);
    state->current = queue_call(assembler, state, kind, function, record);
    state->current->open = state->has_called = true;
    return state->current;
}

// The name in a last line of "status: type=cudnnStatus_t; val=NAME (0);", or nothing. In 8.x,
// cudnnGetErrorString gives only the number.
static Slice trailing_status(const Record *record) {
    static const char usual[] = "status: type=cudnnStatus_t; val=" STATUS_SUCCESS " (0);\n";
    if (slice_ends_with(record->body, usual)) {
        return slice_of(STATUS_SUCCESS);
    }
    Slice body = slice_trim(record->body);
    const char *line_end = body.size > 0 ? memrchr(body.data, '\n', body.size) : NULL;
    Slice line = line_end != NULL ? slice_between(line_end + 1, slice_end(body)) : body;
    Slice name = {0};
    if (record_take_mark(&line)) {
        line = slice_trim(line);
        uint64_t number = 0;
        if (slice_take(&line, "status: type=cudnnStatus_t; val=")) {
            slice_take_until(&line, " (", &name);
        } else if (record->version < 90000 && slice_take(&line, "status: type=int; val=") &&
                   slice_take_unsigned(&line, &number) && slice_is(line, ";") &&
                   api_status_before_9(number) != NULL) {
            name = slice_of(api_status_before_9(number));
        }
    }
    return slice_starts_with(name, "CUDNN_STATUS_") ? name : (Slice){0};
}

static bool has_part_of(const Call *call, const Function *function) {
    for (size_t i = 0; i < call->parts.count; i++) {
        if (strcmp(call->parts.items[i].function->logged_name, function->logged_name) == 0) {
            return true;
        }
    }
    return false;
}

static void add_traceback(Assembler *assembler, ThreadState *state, const Function *function,
                          const Record *record) {
    Call *call = state->current;
    // An error is given only to a call that it names, since the record of the call that really
    // failed may be lost. So is the warning of a computing function.
    bool belongs =
        call != NULL && call->parts.items[0].kind != PART_TRACEBACK &&
        ((record->level == LEVEL_WARNING &&
          (function->class != CALL_COMPUTE || call->place.function->class == CALL_SEARCH)) ||
         function->class == CALL_INTERNAL || has_part_of(call, function));
    if (belongs) {
        add_part(assembler, call, PART_TRACEBACK, function, record);
    } else {
        call = open_call(assembler, state, PART_TRACEBACK, function, record);
    }
    if (record->level == LEVEL_ERROR && !record->cut) {
        call_offer_status(call, STATUS_FROM_TRACEBACK, traceback_status(record->body),
                          record->line);
    } else if (record->level == LEVEL_ERROR) {
        // The rest of a cut traceback may be only its harmless first messages, so warnings do not
        // count here.
        Slice body = record->body;
        TracebackMessage message = {0};
        while (traceback_take_message(&body, &message) && !message.is_error) {
        }
        call_offer_status(call, STATUS_FROM_TRACEBACK,
                          message.is_error ? message.status : (Slice){0}, record->line);
    }
}

static void add_status(Assembler *assembler, ThreadState *state, const Function *function,
                       const Record *record, Slice status) {
    assembler->has_status_records = true;
    Call *call = state->current;
    if (call != NULL && call->place.function == function && call_has_arguments(call) &&
        call->status_source != STATUS_FROM_RECORD) {
        add_part(assembler, call, PART_STATUS, function, record);
    } else {
        call = open_call(assembler, state, PART_STATUS, function, record);
    }
    call_offer_status(call, STATUS_FROM_RECORD, status, record->line);
}

static void add_error_string(Assembler *assembler, ThreadState *state, Call *own,
                             const Record *record) {
    Slice status = trailing_status(record);
    Call *call = state->current;
    if (state->before_cleanup != NULL && !slice_is(status, STATUS_SUCCESS) &&
        (call == NULL || call_last_part(call, PART_TRACEBACK) == NULL)) {
        call = state->before_cleanup;
    }
    // If the call that failed is not in the log, the cudnnGetErrorString stands in for it.
    call = call == NULL && !state->has_called && !slice_is(status, STATUS_SUCCESS) ? own : call;
    if (call != NULL) {
        call_offer_status(call, STATUS_FROM_ERROR_STRING, status, record->line);
    }
    if (call != NULL && call != own) {
        set_raw(assembler, call, &call->raw, &own->raw);
        text_clear(&own->raw);
    }
    state->has_called = true;
    close_call(&state->current);
    close_call(&state->before_cleanup);
}

// The recorder's record ends its call. If that call is lost, the record stands in for it.
static void add_recorded(Assembler *assembler, ThreadState *state, const Function *function,
                         const Record *record) {
    Call **open = state->bystander != NULL ? &state->bystander : &state->current;
    if (*open != NULL) {
        add_part(assembler, *open, PART_RECORDED, function, record);
    } else {
        open_call(assembler, state, PART_RECORDED, function, record);
    }
    static const char usual[] =
        "i!     returned: type=cudnnStatus_t; val=" STATUS_SUCCESS " (0);\n";
    Slice rest = record->body;
    Slice status = slice_of(STATUS_SUCCESS);
    if (slice_take(&rest, usual)) {
        (*open)->has_recorded_facts = rest.size > 0;
    } else {
        Slice before;
        (*open)->has_recorded_facts = true;
        if (!slice_take_until(&rest, " returned: type=cudnnStatus_t; val=", &before) ||
            !slice_take_until(&rest, " (", &status) ||
            !slice_starts_with(status, "CUDNN_STATUS_")) {
            status = (Slice){0};
        }
    }
    call_offer_status(*open, STATUS_FROM_RECORDER, status, record->line);
    finish_call(assembler, open);
    finish_call(assembler, &state->before_cleanup);
}

// A graph's record can be cut before its variant pack, which the pack's own record still has.
static void track_variant_pack(Assembler *assembler, ThreadState *state, const Function *function,
                               const Record *record) {
    Call *pack = state->last_pack;
    if (function->class == CALL_COMPUTE && record->cut && pack != NULL && pack->parts.count > 0) {
        const CallPart *part = &pack->parts.items[0];
        Record earlier = {.number = part->number, .line = part->line, .cut = part->cut};
        earlier.body = call_part_body(pack, part);
        add_part(assembler, state->current, PART_PACK, part->function, &earlier);
        set_raw(assembler, state->current, &pack->raw, &state->current->raw);
        state->current->borrowed_size = pack->raw.size;
    } else if (function->finalizes &&
               record_opens_with(record->body, "CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR")) {
        if (pack == NULL && assembler->pack_count < MOST_PACKS) {
            pack = state->last_pack = memory_zeroed(1, sizeof *pack);
            assembler->pack_count++;
        }
        if (pack != NULL) {
            call_clear(pack);
            call_add_part(pack, PART_PACK, function, record);
        }
        if (pack != NULL && assembler->listener.keeps_raw) {
            record_format(&pack->raw, record);
        }
    }
}

static void forget_calls(ThreadState *state) {
    state->has_called = false;
    state->after_gap = true;
    close_call(&state->bystander);
    close_call(&state->current);
    close_call(&state->before_cleanup);
    if (state->last_pack != NULL) {
        call_clear(state->last_pack);
    }
}

static void add_call_record(Assembler *assembler, ThreadState *state, const Function *function,
                            const Record *record) {
    Call *outer = state->current;
    bool inside = outer != NULL && outer->parts.items[0].kind == PART_ARGUMENTS;
    if (function->class == CALL_BYSTANDER) {
        bool is_error_string = function_has(function, FUNCTION_NAMES_STATUS);
        if (awaits_status_record(assembler, outer) && !is_error_string) {
            add_part(assembler, outer, PART_NESTED, function, record);
            return;
        }
        Call *own = queue_call(assembler, state, PART_ARGUMENTS, function, record);
        if (is_error_string) {
            add_error_string(assembler, state, own, record);
        } else if (outer == NULL) {
            own->open = true;
            state->bystander = own;
        }
    } else if (inside && function->holds == HOLDS_EXECUTED_ENGINE &&
               outer->place.function->class == CALL_SETUP) {
        // A set-up call runs no engine, so the record of the call that did is lost.
        forget_calls(state);
        queue_call(assembler, state, PART_ARGUMENTS, function, record);
    } else if (inside &&
               (function->class == CALL_INTERNAL || nesting_claims(outer, function, record))) {
        add_part(assembler, outer, PART_NESTED, function, record);
        if (function->class == CALL_COMPUTE) {
            outer->unpaired_trial = record->trailer.stream != outer->stream;
        }
    } else if (function->class == CALL_INTERNAL) {
        queue_call(assembler, state, PART_ARGUMENTS, function, record);
    } else {
        open_call(assembler, state, PART_ARGUMENTS, function, record);
        if (function->has_status_record) {
            track_variant_pack(assembler, state, function, record);
        }
        if (!record->has_trailer) {
            assembler->guessed_call = state->current;
            assembler->guessed_owner = state;
        }
    }
}

// A cut record has no trailer, and so names no thread. Its call goes to the likeliest thread, and
// is moved if another thread then logs a record that can only continue that call.
static ThreadState *guess_thread(Assembler *assembler, uint64_t writer, bool continues_a_call) {
    ThreadState *of_writer = map_get(&assembler->latest_by_writer, writer);
    if (assembler->latest == NULL ||
        (writer != 0 && assembler->latest->thread->process->writer != writer)) {
        return of_writer != NULL ? of_writer : state_of(assembler, &(Trailer){.writer = writer});
    }
    ThreadState *idle = assembler->latest_idle;
    bool busy = awaits_status_record(assembler, assembler->latest->current);
    return busy && !continues_a_call && idle != NULL &&
                   (writer == 0 || idle->thread->process->writer == writer)
               ? idle
               : assembler->latest;
}

static void reclaim_guessed_call(Assembler *assembler, ThreadState *state, const Record *record) {
    Call *call = assembler->guessed_call;
    bool has_own_call = state->current != NULL && state->current != call &&
                        state->current->status_source != STATUS_FROM_RECORD;
    if (call == NULL || has_own_call || assembler->guessed_owner->current != call ||
        call->place.thread->process->writer != record->trailer.writer) {
        return;
    }
    if (state != assembler->guessed_owner) {
        assembler->guessed_owner->current = NULL;
        close_call(&state->before_cleanup);
        close_call(&state->current);
        state->current = call;
        call->place.thread = state->thread;
    }
    if (call->handle == 0) {
        call->gpu = record->trailer.gpu;
        call->handle = record->trailer.handle;
        call->stream = record->trailer.stream;
    }
    assembler->guessed_call = NULL;
}

void assembler_add_loss(Assembler *assembler, const Trailer *thread) {
    ThreadState *state = thread != NULL ? state_of(assembler, thread) : NULL;
    if (state != NULL) {
        forget_calls(state);
        // A later record that has lost its trailer most likely comes from the same thread.
        assembler->latest = assembler->latest != NULL ? assembler->latest : state;
    }
    // Each thread's calls are forgotten when its next record comes.
    if (thread == NULL) {
        assembler->last_before_loss = assembler->arrivals;
    }
    assembler->guessed_call = NULL;
}

// For a record that has a trailer. Gives NULL if its thread is not followed.
static ThreadState *switch_to_thread(Assembler *assembler, const Record *record,
                                     bool continues_a_call) {
    ThreadState *state = state_of(assembler, &record->trailer);
    if (state == NULL) {
        return NULL;
    }
    if (state != assembler->latest && assembler->latest != NULL &&
        !awaits_status_record(assembler, assembler->latest->current)) {
        assembler->latest_idle = assembler->latest;
    }
    if (state != assembler->latest) {
        map_put(&assembler->latest_by_writer, record->trailer.writer, state);
    }
    assembler->latest = state;
    if (continues_a_call) {
        reclaim_guessed_call(assembler, state, record);
    }
    return state;
}

static bool add_record(Assembler *assembler, const Record *record) {
    const Function *function = function_of_record(assembler->names, record->function, record->body);
    bool is_info = record->level == LEVEL_INFO;
    Slice status = is_info && function->has_status_record ? trailing_status(record) : (Slice){0};
    bool continues_a_call = status.size > 0 || function->class == CALL_INTERNAL;

    ThreadState *state = record->has_trailer ? switch_to_thread(assembler, record, continues_a_call)
                                             : guess_thread(assembler, record->trailer.writer,
                                                            continues_a_call || !is_info);
    if (state == NULL) {
        return true;
    }
    if (assembler->last_before_loss > 0 && state->last_arrival <= assembler->last_before_loss) {
        forget_calls(state);
    }
    state->last_arrival = assembler->arrivals;
    bool is_recorded = is_info && function->holds == HOLDS_RECORDED_FACTS;
    if (!is_recorded && (function->class != CALL_INTERNAL || !is_info)) {
        close_call(&state->bystander);
    }
    if (is_recorded) {
        add_recorded(assembler, state, function, record);
    } else if (!is_info) {
        add_traceback(assembler, state, function, record);
    } else if (status.size > 0) {
        add_status(assembler, state, function, record, status);
    } else {
        add_call_record(assembler, state, function, record);
    }
    while (assembler->head != NULL &&
           (!assembler->head->open || assembler->queued_bytes > QUEUE_BYTES)) {
        release(assembler, assembler->head);
    }
    return !assembler->stopped;
}

bool assembler_add(Assembler *assembler, const Record *record) {
    assembler->arrivals++;
    if (!record->flat) {
        return add_record(assembler, record);
    }
    Record nested = *record;
    nested.body = indentation_restore(record->body, &assembler->nested);
    return add_record(assembler, &nested);
}

Assembler *assembler_new(FunctionNames *names, CallListener listener) {
    Assembler *assembler = memory_zeroed(1, sizeof *assembler);
    assembler->names = names;
    assembler->listener = listener;
    return assembler;
}

void assembler_finish(Assembler *assembler) {
    for (Call *call = assembler->head, *next = NULL; call != NULL; call = next) {
        next = call->next;
        release(assembler, call);
    }
    for (size_t i = 0; i < COUNT_OF(assembler->spare); i++) {
        while (assembler->spare[i].first != NULL) {
            Call *call = assembler->spare[i].first;
            assembler->spare[i].first = call->next;
            call_free(call);
            free(call);
        }
    }
    for (size_t i = 0; i < assembler->threads.capacity; i++) {
        ThreadState *state = assembler->threads.slots[i].value;
        if (state != NULL) {
            if (state->last_pack != NULL) {
                call_free(state->last_pack);
            }
            free(state->last_pack);
            free(state);
        }
    }
    map_free(&assembler->threads);
    map_free(&assembler->latest_by_writer);
    text_free(&assembler->nested);
    free(assembler);
}
