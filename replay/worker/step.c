#include "replay/worker/step.h"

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
    for (size_t i = 0; i < executor->scheduler.actions.count; i++) {
        carry_out(executor, cursor, &executor->scheduler.actions.items[i], attempt);
    }
}
