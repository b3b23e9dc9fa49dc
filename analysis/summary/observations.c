#include "analysis/summary/observations.h"

#include <stdio.h>

enum { MOST_SUCCESSES = 500000 };

static Moment moment_of(const Call *call) {
    Moment moment = {.place = call->place};
    memcpy(moment.time, call->time, sizeof moment.time);
    return moment;
}

static ProcessObservations *process_of(Observations *observations, const Call *call) {
    while (observations->processes.count <= call->place.thread->process->index) {
        VECTOR_PUSH(&observations->processes,
                    ARENA_NEW(&observations->arena, ProcessObservations, 1));
    }
    return observations->processes.items[call->place.thread->process->index];
}

// When a legacy call fails, cuDNN tries other engines. So legacy calls are matched by their
// algorithm and not by their engine.
static uint64_t key_of_operation(const Call *call, const Operation *operation) {
    const Choice *choice = &operation->choice;
    uint64_t key = hash_number(call->place.thread->process->index, operation->problem.key);
    return choice->algorithm != NULL
               ? hash_slice(key + choice->workspace, slice_of(choice->algorithm))
               : hash_number(key, choice->key);
}

static bool overlap_is_wrong(const CallBuffer *a, uint64_t a_start, const CallBuffer *b,
                             uint64_t b_start) {
    bool in_place = a_start == b_start && a->role != ROLE_WORKSPACE && b->role != ROLE_WORKSPACE;
    return a->dense && b->dense && a_start != 0 && b_start != 0 && !in_place && a->bytes > 0 &&
           b->bytes > 0 && (role_writes(a->role) || role_writes(b->role)) &&
           (a_start <= b_start ? b_start - a_start < a->bytes : a_start - b_start < b->bytes);
}

static void look_for_overlap(Observations *observations, const Call *call) {
    Catalog *catalog = &observations->job->catalog;
    BufferList list = catalog_entry(catalog, call)->buffers;
    for (size_t i = 0; i < list.count; i++) {
        for (size_t k = i + 1; k < list.count; k++) {
            const CallBuffer *pair[] = {&list.items[i], &list.items[k]};
            uint64_t starts[] = {buffer_address(pair[0], &catalog->addresses),
                                 buffer_address(pair[1], &catalog->addresses)};
            if (!overlap_is_wrong(pair[0], starts[0], pair[1], starts[1])) {
                continue;
            }
            Overlap *overlap = &observations->overlap;
            overlap->place = call->place;
            overlap->computations = process_of(observations, call)->computations;
            for (size_t side = 0; side < 2; side++) {
                size_t from = starts[0] <= starts[1] ? side : 1 - side;
                snprintf(overlap->names[side], sizeof overlap->names[side], "%s", pair[from]->name);
                overlap->addresses[side] = starts[from];
                overlap->bytes[side] = pair[from]->bytes;
            }
            return;
        }
    }
}

static void look_for_misalignment(Observations *observations, const Call *call,
                                  const Problem *problem) {
    static const char *const names[] = {"bnScaleData", "bnBiasData"};
    if (strcmp(problem->kind, "batch_norm_forward") != 0 || !problem_is_half_nhwc(problem)) {
        return;
    }
    Catalog *catalog = &observations->job->catalog;
    BufferList list = catalog_entry(catalog, call)->buffers;
    for (size_t i = 0; i < list.count; i++) {
        uint64_t address = buffer_address(&list.items[i], &catalog->addresses);
        for (size_t k = 0; address % VECTOR_ALIGNMENT != 0 && k < COUNT_OF(names); k++) {
            if (strcmp(list.items[i].name, names[k]) == 0) {
                observations->misalignment = (Misalignment){
                    call->place, names[k], address, process_of(observations, call)->computations};
            }
        }
    }
}

static void add_computation(Observations *observations, ProcessObservations *process,
                            const Call *call, uint64_t key) {
    Moment *success = map_get(&observations->successes, key);
    process->computations++;
    process->computations_since_new_problem++;
    if (success == NULL) {
        process->computations_since_new_problem = 0;
        process->descriptors.at_last_new_problem = process->descriptors.now;
        process->handles.at_last_new_problem = process->handles.now;
    }
    if (success == NULL && observations->successes.count < MOST_SUCCESSES) {
        observations->arena.overflow = &observations->job->catalog.paged;
        success = ARENA_NEW(&observations->arena, Moment, 1);
        map_put(&observations->successes, key, success);
    }
    process->last_computed = moment_of(call);
    process->last_computed.operation = catalog_operation(&observations->job->catalog, call);
    if (success != NULL) {
        *success = process->last_computed;
    }
    if (!observations->job->environment.records_status) {
        call_clear(&observations->last_setter);
        call_copy(&observations->last_calls[observations->last_call_count++ % LAST_CALLS_KEPT],
                  call);
    }
}

static void add_failed_call(Observations *observations, const ProcessObservations *process,
                            const Call *call, uint64_t key) {
    if (function_may_probe(call->place.function) ||
        observations->precedents.count >= MOST_FAILURES) {
        return;
    }
    const Moment *same_call = key != 0 ? map_get(&observations->successes, key) : NULL;
    Precedent *precedent = ARENA_NEW(&observations->arena, Precedent, 1);
    if (same_call != NULL) {
        precedent->same_call = *same_call;
    }
    precedent->last_computed = process->last_computed;
    precedent->last_handle = process->last_handle;
    map_put(&observations->precedents, place_key(&call->place), precedent);
}

// The heuristics log why they passed over each engine, and succeed even if none is left.
static void note_refused_engines(ProcessObservations *process, const Call *call) {
    const CallPart *checks = call_last_holding(call, HOLDS_REFUSED_ENGINES);
    Slice body = checks != NULL ? call_part_body(call, checks) : (Slice){0};
    TracebackMessage message = {0};
    if (checks != NULL && traceback_take_message(&body, &message)) {
        Text reason = {0};
        traceback_format_reason(&reason, &message);
        process->last_search = call->place;
        process->refusal_line = checks->line + message.line;
        snprintf(process->refusal, sizeof process->refusal, "%s", text_string(&reason));
        text_free(&reason);
    }
}

static bool sets_descriptor(const Function *function) {
    return function->class == CALL_SETUP && function_is_reissued_as(function, REISSUE_ARGUMENTS) &&
           !function->creates_descriptor && !function->destroys_descriptor;
}

static void add_set_up_call(ProcessObservations *process, const Call *call) {
    const Function *function = call->place.function;
    process->descriptors.now += function->creates_descriptor - function->destroys_descriptor;
    if (function->row != NULL && function->row->reissue == REISSUE_CREATE_HANDLE) {
        process->handles.now++;
        process->last_handle = moment_of(call);
    } else if (function->row != NULL && function->row->reissue == REISSUE_DESTROY_HANDLE) {
        process->handles.now--;
    } else if (function->finalizes &&
               record_opens_with(call_part_body(call, &call->parts.items[0]), "_EXECUTION_PLAN_")) {
        process->last_plan = call->place.number;
    } else if (function->only_assembles && call->parts.count > 2) {
        note_refused_engines(process, call);
    }
}

void observations_add_call(Observations *observations, const Call *call) {
    ProcessObservations *process = process_of(observations, call);
    nan_search_add(&observations->nans, observations->job, call);
    if (observations->job->recorded.values_file != NULL) {
        value_files_add(&observations->value_files, observations->job->recorded.values_file,
                        &call->place);
    }
    uint64_t key = 0;
    sender_add_call(&observations->sender, call, &observations->job->catalog);
    console_note_call(&observations->console, &call->place);
    if (call_computes(call)) {
        if (call->origin == ORIGIN_LOG) {
            console_suspects_add(&observations->console_suspects, &observations->console, call);
        }
        const Operation *operation = catalog_operation(&observations->job->catalog, call);
        key = key_of_operation(call, operation);
        if (observations->overlap.place.thread == NULL) {
            look_for_overlap(observations, call);
        }
        if (observations->misalignment.place.thread == NULL) {
            look_for_misalignment(observations, call, &operation->problem);
        }
    }
    if (call_failed(call) || observations->job->recorded.progress == PROGRESS_RUNNING) {
        add_failed_call(observations, process, call, key);
    } else if (call_computes(call)) {
        add_computation(observations, process, call, key);
    } else if (call_has_arguments(call)) {
        add_set_up_call(process, call);
        if (!observations->job->environment.records_status &&
            sets_descriptor(call->place.function)) {
            call_copy(&observations->last_setter, call);
        }
    }
}

const Precedent *observations_precedent(const Observations *observations, const CallPlace *place) {
    return map_get(&observations->precedents, place_key(place));
}

void observations_free(Observations *observations) {
    for (size_t i = 0; i < LAST_CALLS_KEPT; i++) {
        call_free(&observations->last_calls[i]);
    }
    call_free(&observations->last_setter);
    console_suspects_free(&observations->console_suspects);
    VECTOR_FREE(&observations->processes);
    nan_search_free(&observations->nans);
    value_files_free(&observations->value_files);
    map_free(&observations->successes);
    map_free(&observations->precedents);
    arena_free(&observations->arena);
}
