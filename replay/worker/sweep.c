#include "replay/worker/sweep.h"

#include <stdio.h>

#include "replay/worker/interpreter.h"

static Invocation with_algorithm(Invocation invocation, int64_t algorithm, Arena *arena) {
    if (invocation.function != NULL) {
        size_t count = invocation.function->argument_count;
        invocation.values =
            memcpy(ARENA_NEW(arena, Value, count), invocation.values, count * sizeof(Value));
        invocation.values[api_argument_index(invocation.function, "algo")].integer = algorithm;
    }
    return invocation;
}

// The copy has an empty workspace, which then grows to the size that the algorithm asks for.
static const Recipe *recipe_with_algorithm(const Recipe *logged, int64_t algorithm, Arena *arena) {
    Recipe *recipe = ARENA_NEW(arena, Recipe, 1);
    *recipe = *logged;
    recipe->ranking.function = NULL;
    recipe->call = with_algorithm(logged->call, algorithm, arena);
    recipe->buffers = ARENA_NEW(arena, Buffer, logged->buffer_count);
    for (size_t i = 0; i < logged->buffer_count; i++) {
        Buffer *buffer = &recipe->buffers[i];
        *buffer = logged->buffers[i];
        if (buffer->role == ROLE_WORKSPACE) {
            buffer->query = with_algorithm(buffer->query, algorithm, arena);
            buffer->bytes = 0;
            buffer->is_null = false;
            buffer->address = ADDRESS_NOT_LOGGED;
        }
    }
    return recipe;
}

typedef struct {
    Executor *executor;
    const PlanCursor *cursor;
    uint64_t trials_done; // by earlier workers
    double best_seconds;
} StepSweep;

// If the worker ends before the next call of this, the supervisor makes a row of `row`.
static void announce(const StepSweep *sweep, uint64_t number, const Measurement *row) {
    Progress *progress = sweep->executor->batch.channel->progress;
    progress->trial = *row;
    progress->trial.error = progress->trial.ratio = -1;
    progress->trial_number = number;
}

static void send_row(StepSweep *sweep, const Measurement *row) {
    channel_send(sweep->executor->batch.channel, MESSAGE_TRIAL, row, sizeof *row);
    if (row->outcome == ATTEMPT_SUCCEEDED &&
        (sweep->best_seconds == 0 || row->seconds < sweep->best_seconds)) {
        sweep->best_seconds = row->seconds;
    }
}

static void run_trial(StepSweep *sweep, const Recipe *recipe, Trial *trial) {
    Executor *executor = sweep->executor;
    const Channel *channel = executor->batch.channel;
    Measurement *measurement = &trial->measurement;
    measurement->error = measurement->ratio = -1;
    trial->best_seconds = sweep->best_seconds;
    announce(sweep, trial->number, measurement);
    Attempt attempt = {0};
    ScheduledCall call = schedule_trial(&executor->scheduler, sweep->cursor, recipe);
    interpret_call(executor, &call, trial, &attempt);
    batch_wait(&executor->batch);
    channel->progress->trial_number = 0;
    measurement_note_attempt(measurement, &attempt);
    send_row(sweep, measurement);
}

static void sweep_algorithms(StepSweep *sweep) {
    const Recipe *logged = sweep->cursor->step.recipe;
    int64_t logged_algorithm =
        logged->call.values[api_argument_index(logged->function, "algo")].integer;
    Arena arena = {0};
    const ApiAlgorithms *algorithms = logged->function->algorithms;
    for (int64_t algorithm = 0; algorithm < algorithms->count; algorithm++) {
        Slice name = slice_without_prefix(
            slice_of(api_enumerator(slice_of(algorithms->type), algorithm)), "CUDNN_CONVOLUTION_");
        Trial trial = {.number = FIRST_TRIAL + (uint64_t)algorithm};
        trial.measurement.is_logged =
            algorithm == logged_algorithm && logged->ranking.function == NULL;
        snprintf(trial.measurement.choice, sizeof trial.measurement.choice, "%.*s",
                 SLICE_ARGS(name));
        if (trial.number > sweep->trials_done) {
            run_trial(sweep, recipe_with_algorithm(logged, algorithm, &arena), &trial);
        }
    }
    arena_free(&arena);
}

// A worker that goes on with another's sweep builds that step's remaining plans one by one.
static const StepPlans *prepare_engines(const StepSweep *sweep, SweepPlans *plans, Plan *plan) {
    Executor *executor = sweep->executor;
    const Channel *channel = executor->batch.channel;
    uint64_t offset = sweep->cursor->offset;
    if (sweep->trials_done > 0 || channel->builds_plans_singly) {
        announce(sweep, TRIAL_LISTING, &(Measurement){.choice = "listing the engines"});
        sweep_plans_list(plans, executor, sweep->cursor);
    } else if (sweep_plans_find(plans, offset) == NULL) {
        announce(sweep, TRIAL_BUILDING_AHEAD, &(Measurement){0});
        sweep_plans_build_ahead(plans, executor, plan, offset);
    }
    batch_wait(&executor->batch);
    channel->progress->trial_number = 0;
    return sweep_plans_find(plans, offset);
}

static void sweep_engines(StepSweep *sweep, const StepPlans *step) {
    for (size_t i = 0; step != NULL && i < step->choices.count; i++) {
        const EngineChoice *choice = &step->choices.items[i];
        Measurement *shared = step->prepared[i].shared;
        Trial trial = {FIRST_TRIAL + i, choice->is_logged ? NULL : &choice->config,
                       step->prepared[i].plan,
                       .measurement = engine_choice_row(choice, step->recipe)};
        if (trial.number <= sweep->trials_done) {
            continue;
        }
        if (choice->is_left_out) {
            send_row(sweep, &trial.measurement);
        } else if (shared != NULL && shared->choice[0] != '\0') {
            send_row(sweep, shared);
        } else {
            run_trial(sweep, step->recipe, &trial);
            if (shared != NULL) {
                *shared = trial.measurement;
            }
        }
        if (trial.plan != NULL) {
            execution_plan_free(trial.plan);
        }
    }
}

void sweep_step(Executor *executor, SweepPlans *plans, Plan *plan, const PlanCursor *cursor) {
    const Channel *channel = executor->batch.channel;
    StepSweep sweep = {executor, cursor,
                       .trials_done = cursor->offset == channel->start ? channel->trials_done : 0};
    SweepKind kind = sweep_kind_of(plan, &cursor->step);
    if (kind == SWEEP_NOTHING || sweep.trials_done == TRIAL_LISTING) {
        return;
    }
    checker_keep_reference(&executor->checker, true);
    if (kind == SWEEP_ALGORITHMS) {
        sweep_algorithms(&sweep);
    } else {
        sweep_engines(&sweep, prepare_engines(&sweep, plans, plan));
    }
    checker_keep_reference(&executor->checker, false);
}
