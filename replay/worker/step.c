#include "replay/worker/step.h"

#include <stdio.h>

#include "replay/verdict/output_faults.h"
#include "replay/worker/interpreter.h"

static void make_call(Executor *executor, const PlanCursor *cursor, const ScheduledCall *call,
                      Attempt *attempt) {
    if (!interpret_call(executor, call, NULL, attempt)) {
        state_table_lose(&executor->scheduler.states, cursor, call->recipe);
    }
}

// If the forward call fails, that is no result of the step. The backward call is still made.
static void make_forward_call(Executor *executor, const PlanCursor *cursor,
                              const ScheduledCall *call) {
    const Recipe *recipe = call->recipe;
    Attempt attempt = {0};
    if (recipe->skip_reason != NULL) {
        attempt_end(&attempt, ATTEMPT_NOT_MADE, "%s", recipe->skip_reason);
    } else {
        make_call(executor, cursor, call, &attempt);
    }
    // With checks, a backward call always has a forward call of its own. Saved state goes over
    // what the forward call made.
    if ((attempt.kind == ATTEMPT_SUCCEEDED && call->passes_output) ||
        recipe_has_saved_data(cursor->step.recipe)) {
        return;
    }
    if (attempt.kind == ATTEMPT_SUCCEEDED) {
        recipe = recipe_for_library(executor, recipe, &attempt);
        batch_remark(&executor->batch, MESSAGE_ASSUMED,
                     "the call that made its state was not replayed, so %s was run first",
                     recipe->function->name);
    } else {
        batch_remark(&executor->batch, MESSAGE_ASSUMED,
                     "its state is synthetic: the call that made it was not replayed, and %s could "
                     "not be run in its place (%s)",
                     recipe->function->name,
                     attempt.detail[0] != '\0' ? attempt.detail : attempt.status);
    }
}

static void carry_out(Executor *executor, const PlanCursor *cursor, const StepAction *action,
                      Attempt *attempt) {
    switch (action->kind) {
    case STEP_RELEASE_HANDLE:
        // The GPU may still be working on a call that used the handle.
        if (executor->batch.earlier_launches > 0) {
            batch_wait(&executor->batch);
        }
        handles_release(&executor->handles, action->handle);
        break;
    case STEP_LIFT_PRESSURE:
        pressure_lift(&executor->memory.pressure);
        break;
    case STEP_CALL:
        if (action->call.purpose == PURPOSE_FORWARD) {
            make_forward_call(executor, cursor, &action->call);
        } else {
            make_call(executor, cursor, &action->call, attempt);
        }
        break;
    case STEP_DROP_STATE:
        for (size_t i = 0; i < action->dropped.count; i++) {
            device_memory_drop_state(&executor->memory, action->dropped.slots[i]);
        }
        break;
    }
}

// A status or a refusal does not depend on the data, unless the same call has passed on other data.
static void carry_out_all(Executor *executor, const PlanCursor *cursor, Attempt *attempt) {
    const Scheduler *scheduler = &executor->scheduler;
    char *data = executor->batch.channel->progress->data;
    if (scheduler->data != DATA_MILD) {
        snprintf(data, DATA_NAME_SIZE, "%s", data_set_name(scheduler->data));
    }
    for (size_t i = 0; i < scheduler->actions.count; i++) {
        carry_out(executor, cursor, &scheduler->actions.items[i], attempt);
    }
    if (scheduler->data == DATA_MILD) {
        return;
    }
    if (attempt->kind == ATTEMPT_SUCCEEDED) {
        batch_wait(&executor->batch);
    } else if (attempt->kind == ATTEMPT_UNSOUND || executor->options->stress) {
        memcpy(attempt->data, data, DATA_NAME_SIZE);
    }
    data[0] = '\0';
}

// The attempt is that of the first data set that fails, and it names the others. Reading the
// padding is only remarked on, because cuDNN does that in many healthy calls.
static void stress(Executor *executor, const PlanCursor *cursor, Attempt *attempt) {
    Text others = {0};
    for (DataSet data = DATA_MILD + 1; data < DATA_SETS; data++) {
        if (!data_suits_call(cursor->step.recipe, data)) {
            continue;
        }
        Attempt next = {0};
        schedule_stress(&executor->scheduler, cursor, data);
        carry_out_all(executor, cursor, &next);
        if (next.kind == ATTEMPT_UNSOUND && next.cause == CHECK_READS_PADDING) {
            batch_remark(&executor->batch, MESSAGE_READS_PADDING,
                         "NaN in the padding after a sequence reaches the results");
        } else if (attempt->kind == ATTEMPT_SUCCEEDED && next.kind != ATTEMPT_SUCCEEDED) {
            *attempt = next;
        } else if (next.kind == ATTEMPT_UNSOUND) {
            text_separate(&others, ", ");
            text_add(&others, next.data);
        }
        // Any other failure may have broken the CUDA context.
        if (next.kind != ATTEMPT_SUCCEEDED && next.kind != ATTEMPT_UNSOUND) {
            break;
        }
    }
    if (others.size > 0) {
        attempt_end(attempt, attempt->kind, "%.800s. It also fails on: %s", attempt->detail,
                    text_string(&others));
    }
    text_free(&others);
}

void step_make(Executor *executor, const PlanCursor *cursor, Attempt *attempt) {
    const Recipe *recipe = cursor->step.recipe;
    if (executor->batch.channel->workers_lost[recipe->index] >= MOST_WORKERS_LOST) {
        attempt_end(attempt, ATTEMPT_NOT_MADE, "the same call has brought the replay down %d times",
                    MOST_WORKERS_LOST);
        return;
    }
    // No forward call is made for a function that this cuDNN lacks.
    if (recipe->forward != NULL && recipe_for_library(executor, recipe, attempt) == NULL) {
        return;
    }
    schedule_step(&executor->scheduler, cursor);
    carry_out_all(executor, cursor, attempt);
    if (executor->options->stress && attempt->kind == ATTEMPT_SUCCEEDED) {
        stress(executor, cursor, attempt);
    }
}
