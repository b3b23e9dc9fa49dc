#include "replay/export/script.h"

enum { MOST_STREAMS = 1024, NO_SLOT = -1 };

typedef struct {
    int slot; // NO_SLOT once it has been let go
    size_t stage;
} State;

static int index_in(Script *script, Map *indexes, const Step *step, uint64_t logged) {
    uint64_t key = hash_number(step->place.thread->process->index, logged);
    int *index = map_get(indexes, key);
    if (index == NULL) {
        index = ARENA_NEW(&script->names.arena, int, 1);
        *index = (int)indexes->count;
        map_put(indexes, key, index);
    }
    return *index;
}

static int stream_index(Script *script, const Step *step, uint64_t logged) {
    return logged < BUILT_IN_STREAMS
               ? (int)logged
               : BUILT_IN_STREAMS + index_in(script, &script->streams, step, logged) % MOST_STREAMS;
}

static void add_statement(Script *script, const PlanCursor *cursor, const char *function,
                          const Text *rest) {
    uint64_t key = hash_slice(hash_slice(0, slice_of(function)), text_slice(rest));
    Statement *statement = map_get(&script->statement_by_text, key);
    if (statement == NULL) {
        statement = ARENA_NEW(&script->names.arena, Statement, 1);
        *statement = (Statement){function, arena_copy(&script->names.arena, text_slice(rest)),
                                 (uint32_t)script->statements.count};
        map_put(&script->statement_by_text, key, statement);
        VECTOR_PUSH(&script->statements, statement);
    }
    VECTOR_PUSH(&script->sequence, statement->index);
    VECTOR_PUSH(&script->offsets, cursor->offset);
}

static void add_skip(Script *script, const PlanCursor *cursor, const char *reason) {
    Code literals = {0};
    Text rest = {0};
    text_printf(&rest, ", %s, %s", code_string(&literals, cursor->step.place.function->name),
                code_string(&literals, reason));
    add_statement(script, cursor, "skip", &rest);
    script->skipped++;
    text_free(&rest);
    code_free(&literals);
}

// Calls share a routine if all that it is written from is the same.
static uint64_t key_of(Script *script, const Routine *routine) {
    const Step *step = routine->step;
    uint64_t key =
        hash_number(routine->recipe->index, step->logged->failed ? (uintptr_t)step->logged : 0);
    key = hash_number(hash_number(key, (uintptr_t)routine->tolerated),
                      (uintptr_t)step->place.thread->process->device);
    key = hash_number(key, (uint64_t)routine->stream * 2 + routine->under_pressure);
    Placements *placements = &script->placements;
    placements_of_call(routine->recipe, routine->addresses, placements);
    // The order of buffers that lie apart says nothing.
    for (size_t i = 0; i < placements->count; i++) {
        const Placement *a = &placements->items[i];
        key = hash_number(key, a->address % EXPORTED_ALIGNMENT);
        for (const Placement *b = placements->items; b < a; b++) {
            bool overlap = !a->is_null && !b->is_null && !a->apart && !b->apart &&
                           (a->address - b->address <= b->bytes - (b->bytes > 0) ||
                            b->address - a->address <= a->bytes - (a->bytes > 0));
            key = overlap
                      ? hash_number(hash_number(key, (uint64_t)(a - b)), a->address - b->address)
                      : key;
        }
    }
    return key;
}

static const char *routine_for(Script *script, Routine *routine) {
    uint64_t key = key_of(script, routine);
    routine->name = map_get(&script->routine_by_key, key);
    if (routine->name == NULL) {
        const Recipe *recipe = routine->recipe;
        const char *kind = recipe->operation != NULL && recipe->operation != &further_operations
                               ? recipe->operation->problem.kind
                           : recipe->function->kind != NULL
                               ? recipe->function->kind
                               : recipe->function->name + strlen("cudnn");
        routine->name =
            code_name(&script->names, arena_printf(&script->names.arena, "%.40s_%zu", kind,
                                                   script->routine_by_key.count + 1));
        map_put(&script->routine_by_key, key, (void *)routine->name);
        routine_write(routine, &script->routines);
    }
    return routine->name;
}

static State *state_of(Script *script, const PlanCursor *cursor, const Buffer *buffer) {
    uint64_t key = state_key(&cursor->step, buffer->address != ADDRESS_NOT_LOGGED
                                                ? cursor->addresses.items[buffer->address]
                                                : 0);
    State *state = map_get(&script->states, key);
    if (state == NULL) {
        state = ARENA_NEW(&script->names.arena, State, 1);
        state->slot = NO_SLOT;
        map_put(&script->states, key, state);
    }
    return state;
}

static bool lacks_state(Script *script, const PlanCursor *cursor, const Recipe *recipe) {
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        if (buffer_has_slot(buffer) && buffer->role != ROLE_STATE_OUT && buffer->bytes > 0) {
            const State *state = state_of(script, cursor, buffer);
            if (state->slot == NO_SLOT || state->stage + 1 < recipe_stage(recipe)) {
                return true;
            }
        }
    }
    return false;
}

// The lowest free slot is taken, so that every round of a loop takes the same.
static int take_slot(Script *script) {
    size_t slot = 0;
    while (slot < script->slots.count && script->slots.items[slot]) {
        slot++;
    }
    if (slot == script->slots.count) {
        VECTOR_PUSH(&script->slots, true);
    }
    script->slots.items[slot] = true;
    return (int)slot;
}

static void add_slots(Script *script, const PlanCursor *cursor, const Recipe *recipe, bool keep,
                      Text *rest) {
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        if (!buffer_has_slot(buffer)) {
            continue;
        }
        State *state = state_of(script, cursor, buffer);
        if (keep && buffer->role != ROLE_STATE_IN) {
            *state = (State){state->slot != NO_SLOT ? state->slot : take_slot(script),
                             recipe_stage(recipe)};
        }
        bool uses_slot = state->slot != NO_SLOT && (keep || buffer->role != ROLE_STATE_OUT);
        text_printf(rest, uses_slot ? ", %d" : ", NO_SLOT", state->slot);
        if (!keep && state->slot != NO_SLOT) {
            script->slots.items[state->slot] = false;
            state->slot = NO_SLOT;
        }
    }
}

static void add_call(Script *script, const PlanCursor *cursor, const Recipe *recipe) {
    const Step *step = &cursor->step;
    const ExportOptions *options = script->definitions.options;
    if (recipe->forward != NULL && recipe->forward->skip_reason == NULL &&
        lacks_state(script, cursor, recipe)) {
        add_call(script, cursor, recipe->forward);
    }
    bool is_logged_call = recipe == step->recipe;
    bool is_probe = (step->logged->status == NULL || step->logged->failed) &&
                    failures_is_probe(&script->plan->job->failures, &step->place);
    Routine routine = {
        .definitions = &script->definitions,
        .step = step,
        .addresses = cursor->addresses.items,
        .recipe = recipe,
        .tolerated = !is_logged_call ? "run first, for its state"
                     : is_probe      ? "a probe, which may be refused"
                                     : NULL,
        .is_logged_call = is_logged_call,
        .under_pressure =
            is_logged_call && options->limits_memory && cursor->offset >= options->limit_from,
    };
    for (size_t i = 0; i < recipe->function->argument_count; i++) {
        if (recipe->function->arguments[i].kind == ARGUMENT_STREAM) {
            routine.stream =
                stream_index(script, step, routine.addresses[recipe->call.values[i].index]);
        }
    }
    Text rest = {0};
    if (recipe_takes_handle(recipe)) {
        text_printf(&rest, ", handle_on(%d, %d)",
                    index_in(script, &script->handles, step, step->handle),
                    stream_index(script, step, step->stream));
    }
    add_slots(script, cursor, recipe, step->keep_state || !is_logged_call, &rest);
    add_statement(script, cursor, routine_for(script, &routine), &rest);
    text_free(&rest);
}

// A routine makes its own handle and descriptors. But without a status, a call that no computation
// follows may be the one that failed.
static bool adds_nothing(const Plan *plan, const Step *step) {
    const Function *function = step->place.function;
    if (step_failed_in_log(plan, step) ||
        (function->class != CALL_SETUP && function->class != CALL_QUERY)) {
        return false;
    }
    bool is_suspect = (step->logged->warned != NULL || !plan->job->environment.records_status) &&
                      !failures_computes_later(&plan->job->failures, &step->place);
    return !is_suspect || function->creates_descriptor || function->destroys_descriptor ||
           slice_is_any(slice_of(function->name), "cudnnCreate|cudnnDestroy|cudnnSetStream");
}

static void add_steps(Script *script, bool all_calls) {
    Plan *plan = script->plan;
    PlanCursor cursor = {0};
    script->left_out = plan->folded;
    while (plan_next(plan, &cursor)) {
        const Recipe *recipe = cursor.step.recipe;
        bool lacks_engine = recipe->skip_reason == NULL &&
                            recipe->function->reissue == REISSUE_GRAPH &&
                            recipe->backend.engine_problem != NULL &&
                            (script->definitions.options->strict || cursor.step.logged->failed);
        if (step_is_folded(plan, &cursor.step) ||
            (recipe->skip_reason == NULL && !all_calls && adds_nothing(plan, &cursor.step))) {
            script->left_out++;
        } else if (recipe->skip_reason != NULL || lacks_engine) {
            add_skip(script, &cursor,
                     recipe->skip_reason != NULL ? recipe->skip_reason
                                                 : recipe->backend.engine_problem);
        } else {
            add_call(script, &cursor, recipe);
            if (script->first_failure.recipe == NULL && step_failed_in_log(plan, &cursor.step)) {
                script->first_failure = cursor.step;
            }
        }
    }
    VECTOR_FREE(&cursor.addresses);
}

void script_compose(Script *script) {
    add_steps(script, script->definitions.options->all_calls);
    if (script->sequence.count == 0) {
        add_steps(script, true);
    }
}

void script_free(Script *script) {
    code_free(&script->definitions.values);
    code_free(&script->definitions.plans);
    code_free(&script->names);
    text_free(&script->routines);
    VECTOR_FREE(&script->statements);
    VECTOR_FREE(&script->sequence);
    VECTOR_FREE(&script->offsets);
    VECTOR_FREE(&script->slots);
    VECTOR_FREE(&script->placements);
    Map *maps[] = {&script->definitions.values_by_masks,
                   &script->definitions.plan_by_key,
                   &script->handles,
                   &script->streams,
                   &script->routine_by_key,
                   &script->statement_by_text,
                   &script->states};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        map_free(maps[i]);
    }
}
