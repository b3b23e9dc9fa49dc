#include "model/job/failures.h"

#include <stdio.h>

#include "model/calls/call_text.h"

enum {
    LONGEST_CALL_TEXT = 600,
    LONGEST_TEXT = 2000,
    MOST_UNDECIDED = 4000,
    MOST_COPIED_BYTES = 4 * 1024 * 1024
};

static char *take_text(Text *text) {
    if (text->size > LONGEST_TEXT) {
        text->size = LONGEST_TEXT;
        text_add(text, "...");
    }
    char *taken = memcpy(memory_zeroed(text->size + 1, 1), text_string(text), text->size);
    text_free(text);
    return taken;
}

static void add_evidence(Failure *failure, uint64_t line, const char *opening, const char *detail) {
    Text text = {0};
    text_printf(&text, "%s%s", opening, detail);
    failure->evidence[failure->evidence_count++] = (Evidence){line, .message = take_text(&text)};
}

static void add_report(Failure *failure, const Call *call) {
    const CallReport *report = call->report;
    Text text = {0};
    if (strcmp(call->status, STATUS_UNKNOWN) == 0) {
        text_add(&text, " is about an error, but gives no status");
    } else {
        text_printf(&text, " gives %s", call->status);
    }
    add_evidence(failure, call->status_line, report->source, text_string(&text));
    text_clear(&text);
    if (report->reason != NULL) {
        text_add(&text, report->reason);
        failure->reason = take_text(&text);
        add_evidence(failure, call->status_line, "its reason: ", failure->reason);
    }
    text_free(&text);
}

// No program probes for a part of cuDNN that is missing or of another version.
static bool is_about_loading(const Call *call) {
    return slice_starts_with(slice_of(call->status), "CUDNN_STATUS_SUBLIBRARY_") ||
           strcmp(call->status, "CUDNN_STATUS_VERSION_MISMATCH") == 0;
}

// A logged call with no time takes that of the call that was read before it, and a call from a
// message comes last. A thread's own failures stay in log order even if the clock was set back.
static void place_in_time(Failures *failures, const Call *call, Failure *failure) {
    char *latest = failures->threads.items[call->place.thread->index].latest_failure_time;
    if (call->origin != ORIGIN_LOG) {
        memcpy(latest, "9999", sizeof "9999");
    } else if (strcmp(failures->last_time, latest) > 0) {
        memcpy(latest, failures->last_time, TIME_SIZE);
    }
    memcpy(failure->order_time, latest, TIME_SIZE);
}

// Whether this failure that cannot be a probe comes before all those that were read so far.
static bool take_as_earliest(Failures *failures, const Failure *failure) {
    bool is_earliest =
        failure->certain && (failures->earliest_time[0] == '\0' ||
                             strcmp(failure->order_time, failures->earliest_time) < 0);
    if (is_earliest) {
        memcpy(failures->earliest_time, failure->order_time, TIME_SIZE);
    }
    return is_earliest && failure->order_time[0] != '\0';
}

static void add_recorded_evidence(Failure *failure, const Call *call, Arena *scratch) {
    static const char *const moments[] = {
        [PROGRESS_RUNNING] = "a kernel faulted while the GPU was running this call: ",
        [PROGRESS_WAITING] = "a kernel faulted before the GPU had started this call: ",
        [PROGRESS_FINISHED] = "a kernel faulted after the GPU had finished this call: ",
        [PROGRESS_UNKNOWN] = "a kernel faulted, and the GPU may have been running this call: ",
    };
    arena_reset(scratch);
    Recorded recorded = recorded_decode(call, scratch);
    uint64_t line = call_recorded_part(call)->line;
    failure->needs_recorder =
        call_last_part(call, PART_TRACEBACK) == NULL && call_last_part(call, PART_STATUS) == NULL;
    failure->progress = recorded.progress;
    failure->fault_code = recorded.fault_code;
    failure->has_free_memory = recorded.has_free_memory;
    failure->free_memory = recorded.free_memory;
    if (call->status_source == STATUS_NOT_LOGGED) {
        add_evidence(failure, line, "the recorder saw it begin, and never return", "");
    }
    if (recorded.progress != PROGRESS_NO_FAULT) {
        add_evidence(failure, line, moments[recorded.progress], recorded.fault);
    }
    if (recorded.has_free_memory) {
        add_evidence(failure, line,
                     "free device memory: ", figure_bytes(recorded.free_memory).text);
    }
}

static void keep_call(Failures *failures, Failure *failure, const Call *call) {
    size_t *copied = &failures->copied_bytes[function_may_probe(call->place.function)];
    if (take_as_earliest(failures, failure) || *copied < MOST_COPIED_BYTES) {
        failure->call = memory_zeroed(1, sizeof(Call));
        call_copy(failure->call, call);
        *copied += sizeof(Call) + failure->call->text.capacity + failure->call->raw.capacity;
    }
}

static Failure describe(Failures *failures, const Call *call, const Operation *operation) {
    Failure failure = {
        .place = call->place,
        .origin = call->origin,
        .order = failures->seen,
        .certain = (!function_may_probe(call->place.function) || is_about_loading(call)) &&
                   (call->report == NULL || call->report->doubt == NULL) &&
                   call->place.function->class != CALL_BYSTANDER &&
                   call->parts.items[0].kind != PART_RECORDED,
        .doubt = call->report != NULL ? call->report->doubt : NULL,
        .has_arguments = call_has_arguments(call),
        .operation = operation,
    };
    memcpy(failure.status, call->status, sizeof failure.status);
    memcpy(failure.time, call->time, sizeof failure.time);
    place_in_time(failures, call, &failure);
    keep_call(failures, &failure, call);
    static const char *const sources[] = {
        [STATUS_FROM_TRACEBACK] = "its error traceback ends on ",
        [STATUS_FROM_ERROR_STRING] = "the program then asked cudnnGetErrorString about ",
        [STATUS_FROM_RECORD] = "its status record gives ",
        [STATUS_FROM_RECORDER] = "the recorder saw it return ",
    };
    if (call->report != NULL) {
        add_report(&failure, call);
    } else if (call->status_source != STATUS_NOT_LOGGED) {
        add_evidence(&failure, call->status_line, sources[call->status_source], call->status);
    }
    if (call_recorded_part(call) != NULL) {
        add_recorded_evidence(&failure, call, &failures->scratch);
    }
    TracebackMessage message;
    Text text = {0};
    if (call_find_reason(call, call->status, &message)) {
        traceback_format_reason(&text, &message);
        failure.reason = take_text(&text);
        add_evidence(&failure, message.line, "cuDNN's reason: ", failure.reason);
    }
    if (operation != NULL) {
        operation_format(&text, operation, false);
    } else {
        call_format_arguments(&text, call, &failures->scratch);
        if (text.size > LONGEST_CALL_TEXT) {
            text.size = LONGEST_CALL_TEXT;
            text_add(&text, "...");
        }
    }
    failure.call_text = take_text(&text);
    return failure;
}

static void failure_free(Failures *failures, Failure *failure) {
    if (failure->call != NULL) {
        failures->copied_bytes[function_may_probe(failure->place.function)] -=
            sizeof(Call) + failure->call->text.capacity + failure->call->raw.capacity;
        call_free(failure->call);
        free(failure->call);
    }
    for (size_t i = 0; i < failure->evidence_count; i++) {
        free(failure->evidence[i].message);
    }
    free(failure->reason);
    free(failure->call_text);
}

static int compare_order(const void *a, const void *b) {
    const Failure *first = a;
    const Failure *second = b;
    int by_time = strcmp(first->order_time, second->order_time);
    return by_time != 0 ? by_time : (first->order > second->order) - (first->order < second->order);
}

// Failures are confirmed out of order, and the earliest are the ones to keep.
static void keep_earliest(Failures *failures) {
    FailureList *list = &failures->failures;
    if (list->count > 1) {
        qsort(list->items, list->count, sizeof *list->items, compare_order);
    }
    while (list->count > MOST_FAILURES) {
        failure_free(failures, &list->items[--list->count]);
        failures->unkept++;
    }
}

static void confirm(Failures *failures, Failure failure) {
    VECTOR_PUSH(&failures->failures, failure);
    if (failures->failures.count >= (size_t)2 * MOST_FAILURES) {
        keep_earliest(failures);
    }
}

static bool has_failed_computation(const ThreadFailures *thread) {
    for (size_t i = 0; i < thread->undecided.count; i++) {
        if (thread->undecided.items[i].operation != NULL) {
            return true;
        }
    }
    return false;
}

// After a computation has succeeded, the failed queries before it count as probes. So do failed
// calls that tried other choices for the same problem.
static void confirm_probes(Failures *failures, ThreadFailures *thread, const Operation *success) {
    for (size_t i = 0; i < thread->undecided.count; i++) {
        Failure *failure = &thread->undecided.items[i];
        const Operation *failed = failure->operation;
        if (failed != NULL && (success == NULL || !operation_is_other_try(failed, success))) {
            confirm(failures, *failure);
            continue;
        }
        if (failed != NULL) {
            map_put(&failures->failed_trials, place_key(&failure->place), failures);
        }
        failures->probes++;
        failure_free(failures, failure);
    }
    failures->probes += thread->unkept;
    failures->undecided -= thread->undecided.count;
    thread->unkept = 0;
    VECTOR_FREE(&thread->undecided);
}

static ThreadFailures *thread_of(Failures *failures, const Call *call) {
    while (failures->threads.count <= call->place.thread->index) {
        VECTOR_PUSH(&failures->threads, (ThreadFailures){0});
    }
    return &failures->threads.items[call->place.thread->index];
}

void failures_add(Failures *failures, const Call *call, Catalog *catalog) {
    if (call->time[0] != '\0') {
        memcpy(failures->last_time, call->time, TIME_SIZE);
    }
    bool failed = call_failed(call);
    bool computes = call_computes(call);
    // Once the program has made a plan, the engines that were refused before it count as probes.
    bool found_plan = failures->undecided > 0 && call_made_plan(call);
    if (!failed && !computes && !found_plan) {
        return;
    }
    ThreadFailures *thread = thread_of(failures, call);
    if (found_plan && has_failed_computation(thread)) {
        return;
    }
    if (!failed) {
        thread->last_computed = call->place.number;
        confirm_probes(failures, thread,
                       has_failed_computation(thread) ? catalog_operation(catalog, call) : NULL);
        return;
    }
    failures->seen++;
    bool has_room = thread->undecided.count < MOST_FAILURES && failures->undecided < MOST_UNDECIDED;
    bool may_probe = function_may_probe(call->place.function);
    if (may_probe && !has_room) {
        thread->unkept++;
        return;
    }
    Failure failure = describe(failures, call, computes ? catalog_operation(catalog, call) : NULL);
    if (has_room && (may_probe || computes)) {
        VECTOR_PUSH(&thread->undecided, failure);
        failures->undecided++;
    } else {
        confirm(failures, failure);
    }
}

Failure *failures_add_unreported(Failures *failures, const Call *call, Catalog *catalog,
                                 FailureKind kind, const char *status) {
    if (failures->failures.count >= (size_t)2 * MOST_FAILURES) {
        keep_earliest(failures);
    }
    thread_of(failures, call);
    failures->seen++;
    Failure failure =
        describe(failures, call, call_computes(call) ? catalog_operation(catalog, call) : NULL);
    failure.kind = kind;
    failure.needs_recorder = true;
    failure.certain = call_has_arguments(call);
    snprintf(failure.status, sizeof failure.status, "%s", status);
    VECTOR_PUSH(&failures->failures, failure);
    return &failures->failures.items[failures->failures.count - 1];
}

void failures_remove(Failures *failures, size_t index) {
    FailureList *list = &failures->failures;
    failure_free(failures, &list->items[index]);
    list->items[index] = list->items[--list->count];
}

// Its thread and its process are not among those of the job.
static CallPlace place_of_no_call(const ConsoleFailure *error, FunctionNames *names, Arena *arena) {
    LogProcess *process = ARENA_NEW(arena, LogProcess, 1);
    LogThread *thread = ARENA_NEW(arena, LogThread, 1);
    *process = (LogProcess){error->file, .index = SIZE_MAX};
    *thread = (LogThread){process, .index = SIZE_MAX};
    return (CallPlace){0, error->line,
                       function_of_record(names, slice_of("an unknown call"), (Slice){0}), thread};
}

void failures_add_from_console(Failures *failures, const ConsoleFailure *error, Catalog *catalog,
                               FunctionNames *names, Arena *arena) {
    const Call *suspect = error->suspect;
    Failure failure = {.from_console = true, .order = ++failures->seen, .doubt = error->doubt};
    failure.kind = error->is_fault ? FAILURE_FAULT : FAILURE_STATUS;
    Text text = {0};
    if (suspect != NULL) {
        failure.place = suspect->place;
        failure.has_arguments = true;
        failure.operation = catalog_operation(catalog, suspect);
        memcpy(failure.time, suspect->time, sizeof failure.time);
        keep_call(failures, &failure, suspect);
        operation_format(&text, failure.operation, false);
    } else {
        failure.place = place_of_no_call(error, names, arena);
    }
    failure.call_text = take_text(&text);
    snprintf(failure.status, sizeof failure.status, "%s", error->status);
    add_evidence(&failure, error->line, "", error->text);
    failure.evidence[0].file =
        error->file != failure.place.thread->process->file ? error->file : NULL;
    VECTOR_PUSH(&failures->failures, failure);
}

void failures_note_cut_end(Failures *failures, const char *file) {
    for (size_t t = 0; t < failures->threads.count; t++) {
        ThreadFailures *thread = &failures->threads.items[t];
        if (thread->undecided.count > 0 &&
            thread->undecided.items[0].place.thread->process->file == file) {
            thread->last_computed = UINT64_MAX;
        }
    }
}

void failures_finish(Failures *failures) {
    for (size_t t = 0; t < failures->threads.count; t++) {
        ThreadFailures *thread = &failures->threads.items[t];
        for (size_t i = 0; i < thread->undecided.count; i++) {
            confirm(failures, thread->undecided.items[i]);
        }
        failures->unkept += thread->unkept;
        thread->unkept = 0;
        VECTOR_FREE(&thread->undecided);
    }
    keep_earliest(failures);
}

bool failures_computes_later(const Failures *failures, const CallPlace *place) {
    return place->thread->index < failures->threads.count &&
           failures->threads.items[place->thread->index].last_computed > place->number;
}

bool failures_is_probe(const Failures *failures, const CallPlace *place) {
    return function_may_probe(place->function)
               ? failures_computes_later(failures, place)
               : map_get(&failures->failed_trials, place_key(place)) != NULL;
}

void failures_free(Failures *failures) {
    failures_finish(failures);
    for (size_t i = 0; i < failures->failures.count; i++) {
        failure_free(failures, &failures->failures.items[i]);
    }
    VECTOR_FREE(&failures->failures);
    VECTOR_FREE(&failures->threads);
    map_free(&failures->failed_trials);
    arena_free(&failures->scratch);
}

void failure_cast_doubt(Failure *failure, const char *doubt) {
    if (doubt != NULL) {
        failure->certain = false;
        failure->doubt = doubt;
    }
}

const char *failure_doubt(const Failure *failure) {
    if (failure->doubt != NULL) {
        return failure->doubt;
    }
    return function_may_probe(failure->place.function)
               ? "Programs also make this call to check what cuDNN supports, and expect some "
                 "refusals. But the log shows no computation after it."
               : "The call that returned this status is not in the log; ask for the lines before "
                 "it.";
}
