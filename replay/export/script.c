#include "replay/export/script.h"

#include "replay/export/printer.h"

typedef struct {
    const char *name;
    uint16_t alignments[]; // of the buffers of its first call: their addresses modulo 4,096
} PrintedRoutine;

static void add_statement(Script *script, const PlanCursor *cursor, const char *function,
                          Slice rest) {
    Definitions *definitions = &script->definitions;
    uint64_t key = hash_slice(hash_number(0, (uintptr_t)function), rest);
    Statement *statement = map_get(&script->statement_by_text, key);
    if (statement == NULL) {
        statement = ARENA_NEW(&definitions->arena, Statement, 1);
        *statement = (Statement){function, arena_copy(&definitions->arena, rest),
                                 (uint32_t)script->statements.count};
        map_put(&script->statement_by_text, key, statement);
        VECTOR_PUSH(&script->statements, statement);
        support_note(&definitions->support, rest);
    }
    VECTOR_PUSH(&script->sequence, statement->index);
    VECTOR_PUSH(&script->offsets, cursor->offset);
}

static void add_skip(Script *script, const PlanCursor *cursor, const char *reason) {
    Code literals = {0};
    Text rest = {0};
    text_printf(&rest, ", %s, %s", code_string(&literals, cursor->step.place.function->name),
                code_string(&literals, reason));
    support_note(&script->definitions.support, slice_of("skip("));
    add_statement(script, cursor, "skip", text_slice(&rest));
    script->skipped++;
    text_free(&rest);
    code_free(&literals);
}

// The order of buffers that do not overlap makes no difference.
static uint64_t hash_layout(uint64_t key, const Placements *placements) {
    for (size_t i = 0; i < placements->count; i++) {
        const Placement *a = &placements->items[i];
        key = hash_number(key, a->address % ROUTINE_ALIGNMENT);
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

// Calls share a routine if everything that it is printed from is the same.
static uint64_t key_of(Script *script, const Routine *routine) {
    const ScheduledCall *call = routine->call;
    const Step *step = call->step;
    const uint64_t parts[] = {call->recipe->index,
                              step->logged->failed ? (uintptr_t)step->logged : 0,
                              (uintptr_t)routine->tolerated,
                              (uintptr_t)step->place.thread->process->device,
                              step->version,
                              call->data,
                              (uint64_t)call->stream_argument};
    uint64_t key = hash_slice(0, (Slice){(const char *)parts, sizeof parts});
    lower_call(script->definitions.options, call, call->recipe, &script->actions);
    for (size_t i = 0; i < script->actions.count; i++) {
        key = hash_number(hash_number(key, script->actions.items[i].kind),
                          script->actions.items[i].when);
    }
    return hash_layout(key, &script->placements);
}

static const char *name_routine(Script *script, const Recipe *recipe) {
    const char *kind = recipe->operation != NULL        ? recipe->operation->problem.kind
                       : recipe->function->kind != NULL ? recipe->function->kind
                                                        : recipe->function->name + strlen("cudnn");
    Code scratch = {0};
    const char *name =
        arena_printf(&script->definitions.arena, "%.40s_%zu", code_identifier(&scratch, kind),
                     script->routine_by_key.count + 1);
    code_free(&scratch);
    return name;
}

static const PrintedRoutine *routine_for(Script *script, const ScheduledCall *call) {
    const Step *step = call->step;
    const Placements *placements = &script->placements;
    bool is_probe = (step->logged->status == NULL || step->logged->failed) &&
                    failures_is_probe(&script->definitions.plan->job->failures, &step->place);
    Routine routine = {&script->definitions, .call = call,
                       .tolerated = call->purpose == PURPOSE_FORWARD ? "run first, for its state"
                                    : is_probe ? "a support check, which cuDNN may refuse"
                                               : NULL};
    uint64_t key = key_of(script, &routine);
    PrintedRoutine *printed = map_get(&script->routine_by_key, key);
    if (printed == NULL) {
        printed = arena_alloc(&script->definitions.arena, 1,
                              sizeof *printed + placements->count * sizeof *printed->alignments);
        printed->name = routine.name = name_routine(script, call->recipe);
        for (size_t i = 0; i < placements->count; i++) {
            printed->alignments[i] = placements->items[i].address % LAYOUT_ALIGNMENT;
        }
        map_put(&script->routine_by_key, key, printed);
        print_routine(&routine);
    }
    return printed;
}

static unsigned shift_of(const Script *script, const PrintedRoutine *routine, size_t buffer) {
    return (script->placements.items[buffer].address - routine->alignments[buffer]) %
           LAYOUT_ALIGNMENT;
}

static void add_shifts(Script *script, const PrintedRoutine *routine, Text *rest) {
    size_t count = script->placements.count;
    script->most_buffers = count > script->most_buffers ? count : script->most_buffers;
    while (count > 0 && shift_of(script, routine, count - 1) == 0) {
        count--;
    }
    text_printf(rest, ", shifts(%zu", count);
    for (size_t i = 0; i < count; i++) {
        text_printf(rest, ", %u", shift_of(script, routine, i));
    }
    text_add(rest, ")");
}

static void add_call(Script *script, const PlanCursor *cursor, const ScheduledCall *call) {
    placements_of_call(call->recipe, call->addresses, &script->placements);
    const PrintedRoutine *routine = routine_for(script, call);
    Text rest = {0};
    if (recipe_takes_handle(call->recipe)) {
        text_printf(&rest, ", handle_on(%d, %d)", call->handle, call->stream);
    } else if (call->handle != NO_SLOT) {
        text_printf(&rest, ", &handles[%d]", call->handle);
    }
    if (call->recipe->function->reissue == REISSUE_DESTROY_HANDLE) {
        map_remove(&script->made_handles, (uint64_t)call->handle);
    } else if (call->handle != NO_SLOT) {
        map_put(&script->made_handles, (uint64_t)call->handle, script);
    }
    if (routine_takes_shifts(call->recipe)) {
        add_shifts(script, routine, &rest);
    }
    for (size_t i = 0; i < call->state.count; i++) {
        text_printf(&rest, call->state.slots[i] != NO_SLOT ? ", %d" : ", NO_SLOT",
                    call->state.slots[i]);
    }
    add_statement(script, cursor, routine->name, text_slice(&rest));
    text_free(&rest);
}

static void print_release(Script *script, int slot, Text *line) {
    if (map_remove(&script->made_handles, (uint64_t)slot) != NULL) {
        text_printf(line, "release_handle(%d);", slot);
    }
}

// A call that is left out still releases the handles that it would have released.
static void add_action(Script *script, const PlanCursor *cursor, const StepAction *action,
                       bool is_left_out) {
    Text line = {0};
    switch (action->kind) {
    case STEP_RELEASE_HANDLE:
        print_release(script, action->handle, &line);
        break;
    case STEP_LIFT_PRESSURE:
        text_add(&line, is_left_out ? "" : "lift_pressure();");
        break;
    case STEP_CALL:
        if (!is_left_out && action->call.recipe->skip_reason == NULL) {
            add_call(script, cursor, &action->call);
        } else if (action->call.recipe->function->reissue == REISSUE_DESTROY_HANDLE) {
            print_release(script, action->call.handle, &line);
        }
        break;
    case STEP_DROP_STATE:
        for (size_t i = 0; i < action->dropped.count; i++) {
            text_printf(&line, "%sdrop_state(%d);", i > 0 ? " " : "", action->dropped.slots[i]);
        }
        break;
    }
    if (line.size > 0) {
        add_statement(script, cursor, NULL, text_slice(&line));
    }
    text_free(&line);
}

static bool manages_handle(const ApiFunction *function) {
    return function->reissue == REISSUE_CREATE_HANDLE ||
           function->reissue == REISSUE_DESTROY_HANDLE ||
           (function->flags & FUNCTION_SETS_STREAM) != 0;
}

// A routine makes its own handle and descriptors, so set-up calls and queries add nothing. But
// where the log gives no status, a call that no computation follows may be the one that failed.
static bool adds_nothing(const Plan *plan, const Step *step) {
    const Function *function = step->place.function;
    if (step_failed_in_log(plan, step) ||
        (function->class != CALL_SETUP && function->class != CALL_QUERY)) {
        return false;
    }
    bool is_suspect = (step->logged->warned != NULL || !plan->job->environment.records_status) &&
                      !failures_computes_later(&plan->job->failures, &step->place);
    return !is_suspect || function->creates_descriptor || function->destroys_descriptor ||
           manages_handle(step->recipe->function);
}

// Why the program cannot make the step's call, or NULL.
static const char *skip_reason(const Script *script, const Step *step) {
    const Recipe *recipe = step->recipe;
    return recipe->skip_reason == NULL && recipe->function->reissue == REISSUE_GRAPH &&
                   when_engine_may_change(script->definitions.options, step) == WHEN_NEVER
               ? recipe->backend.engine_problem
               : recipe->skip_reason;
}

static void add_step(Script *script, const PlanCursor *cursor, bool all_calls) {
    const Plan *plan = script->definitions.plan;
    const Step *step = &cursor->step;
    if (step_is_folded(plan, step)) {
        script->left_out++;
        return;
    }
    if (skip_reason(script, step) != NULL) {
        add_skip(script, cursor, skip_reason(script, step));
        return;
    }
    bool is_left_out = !all_calls && adds_nothing(plan, step);
    script->left_out += is_left_out;
    schedule_step(&script->scheduler, cursor);
    for (size_t i = 0; i < script->scheduler.actions.count; i++) {
        add_action(script, cursor, &script->scheduler.actions.items[i], is_left_out);
    }
    if (script->first_failure.recipe == NULL && step_failed_in_log(plan, step)) {
        script->first_failure = *step;
    }
}

void script_compose(Script *script, bool all_calls) {
    Plan *plan = script->definitions.plan;
    PlanCursor cursor = {0};
    script->left_out = plan->folded;
    scheduler_free(&script->scheduler);
    script->scheduler = (Scheduler){.options = script->definitions.options};
    while (plan_next(plan, &cursor)) {
        add_step(script, &cursor, all_calls);
    }
    VECTOR_FREE(&cursor.addresses);
    if (script->sequence.count == 0 && !all_calls) {
        script_compose(script, true);
    }
}

void script_free(Script *script) {
    definitions_free(&script->definitions);
    scheduler_free(&script->scheduler);
    VECTOR_FREE(&script->statements);
    VECTOR_FREE(&script->sequence);
    VECTOR_FREE(&script->offsets);
    VECTOR_FREE(&script->placements);
    VECTOR_FREE(&script->actions);
    map_free(&script->routine_by_key);
    map_free(&script->statement_by_text);
    map_free(&script->made_handles);
}
