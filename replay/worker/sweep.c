#include "replay/worker/sweep.h"

#include <inttypes.h>
#include <stdio.h>

#include "replay/worker/graph_call.h"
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

static void run_trial(Executor *executor, const PlanCursor *cursor, const Recipe *recipe,
                      Trial *trial) {
    const Channel *channel = executor->batch.channel;
    Progress *progress = channel->progress;
    Measurement *measurement = &trial->measurement;
    if (cursor->offset == channel->start && trial->number <= channel->trials_done) {
        return;
    }
    measurement->error = measurement->ratio = -1;
    progress->trial = *measurement;
    progress->trial_number = trial->number;
    Attempt attempt = {0};
    ScheduledCall call = schedule_trial(&executor->scheduler, cursor, recipe);
    interpret_call(executor, &call, trial, &attempt);
    batch_wait(&executor->batch);
    progress->trial_number = 0;
    measurement_note_attempt(measurement, &attempt);
    channel_send(channel, MESSAGE_TRIAL, measurement, sizeof *measurement);
}

static void sweep_algorithms(Executor *executor, const PlanCursor *cursor) {
    const Recipe *logged = cursor->step.recipe;
    int64_t logged_algorithm =
        logged->call.values[api_argument_index(logged->function, "algo")].integer;
    Arena arena = {0};
    const ApiAlgorithms *algorithms = logged->function->algorithms;
    for (int64_t algorithm = 0; algorithm < algorithms->count; algorithm++) {
        Slice name = slice_without_prefix(
            slice_of(api_enumerator(slice_of(algorithms->type), algorithm)), "CUDNN_CONVOLUTION_");
        Trial trial = {.number = (uint64_t)algorithm + 1};
        trial.measurement.is_logged =
            algorithm == logged_algorithm && logged->ranking.function == NULL;
        snprintf(trial.measurement.choice, sizeof trial.measurement.choice, "%.*s",
                 SLICE_ARGS(name));
        run_trial(executor, cursor, recipe_with_algorithm(logged, algorithm, &arena), &trial);
    }
    arena_free(&arena);
}

// The logged engine comes first, with its knobs; then each engine with those that it chooses
// itself.
static void sweep_engines(Executor *executor, const PlanCursor *cursor) {
    const Recipe *recipe = cursor->step.recipe;
    int64_t count = graph_engine_count(executor, recipe);
    for (int64_t engine = recipe->backend.engine_problem == NULL ? LOGGED_ENGINE : 0;
         engine < count; engine++) {
        Trial trial = {.number = (uint64_t)(engine + 2), .engine = engine};
        trial.measurement.is_logged = engine == LOGGED_ENGINE;
        snprintf(trial.measurement.choice, sizeof trial.measurement.choice, "engine %" PRId64 "%s",
                 engine == LOGGED_ENGINE ? recipe->backend.engine : engine,
                 engine == LOGGED_ENGINE ? " with the logged knobs" : "");
        run_trial(executor, cursor, recipe, &trial);
    }
}

void sweep_step(Executor *executor, const PlanCursor *cursor) {
    const ApiFunction *function = cursor->step.recipe->function;
    if (function->class == CALL_COMPUTE && function->convolves != DIRECTION_NONE &&
        function->algorithms != NULL) {
        sweep_algorithms(executor, cursor);
    } else if (function->reissue == REISSUE_GRAPH &&
               (function->flags & FUNCTION_USES_CUDA_GRAPH) == 0) {
        sweep_engines(executor, cursor);
    }
}
