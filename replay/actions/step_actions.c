#include "replay/actions/step_actions.h"

static void add(Scheduler *scheduler, StepAction action) {
    VECTOR_PUSH(&scheduler->actions, action);
}

static void release_handle(Scheduler *scheduler, const LogThread *thread) {
    int slot = handle_table_remove(&scheduler->handles, thread);
    add(scheduler, (StepAction){STEP_RELEASE_HANDLE, .handle = slot});
}

static void lift_pressure(Scheduler *scheduler) {
    if (scheduler->prepared.count > 0) {
        add(scheduler, (StepAction){.kind = STEP_LIFT_PRESSURE});
    }
}

// The handles of a process end with it.
static void change_process(Scheduler *scheduler, const LogProcess *process) {
    lift_pressure(scheduler);
    HandleTable *handles = &scheduler->handles;
    while (handles->live.count > 0) {
        release_handle(scheduler, handles->live.items[handles->live.count - 1].last_thread);
    }
    scheduler->process = process;
}

// The limit on memory is for the logged call alone. It stays in place from call to call, and is
// lifted while a call is prepared for the first time. A call without a handle cannot use the GPU.
static bool schedule_pressure(Scheduler *scheduler, const PlanCursor *cursor) {
    const Step *step = &cursor->step;
    Reissue reissue = step->recipe->function->reissue;
    if (!scheduler->options->limits_memory || cursor->offset < scheduler->options->limit_from ||
        (reissue == REISSUE_ARGUMENTS && !recipe_takes_handle(step->recipe))) {
        return false;
    }
    uint64_t key = hash_number(hash_number(step->recipe->index, step->handle), step->stream);
    if (map_get(&scheduler->prepared, key) == NULL || reissue == REISSUE_CREATE_HANDLE ||
        reissue == REISSUE_DESTROY_HANDLE) {
        lift_pressure(scheduler);
        map_put(&scheduler->prepared, key, scheduler);
    }
    return true;
}

static ScheduledCall with_handle(Scheduler *scheduler, const PlanCursor *cursor,
                                 const Recipe *recipe, Purpose purpose) {
    const Step *step = &cursor->step;
    const ApiFunction *function = recipe->function;
    HandleTable *handles = &scheduler->handles;
    ScheduledCall call = {step, cursor->addresses.items, recipe, purpose, .handle = NO_SLOT};
    if (function->reissue == REISSUE_CREATE_HANDLE) {
        call.handle = handle_table_create(handles, step->place.thread);
    } else if (function->reissue == REISSUE_DESTROY_HANDLE) {
        call.handle = handle_table_remove(handles, step->place.thread);
    } else if (recipe_takes_handle(recipe)) {
        call.handle = handle_table_use(handles, step);
        call.stream = handle_table_stream(handles, step, step->stream);
    }
    for (size_t i = 0; function->class != CALL_COMPUTE && i < function->argument_count; i++) {
        if (function->arguments[i].kind == ARGUMENT_STREAM) {
            call.stream_argument =
                handle_table_stream(handles, step, call.addresses[recipe->call.values[i].index]);
        }
    }
    return call;
}

// A forward call that cannot be reissued is listed too, so that the user can be told why.
static void add_call(Scheduler *scheduler, const PlanCursor *cursor, const Recipe *recipe,
                     Purpose purpose) {
    if (recipe->skip_reason != NULL) {
        add(scheduler, (StepAction){STEP_CALL, .call = {&cursor->step, cursor->addresses.items,
                                                        recipe, purpose, .handle = NO_SLOT}});
        return;
    }
    bool under_pressure = purpose == PURPOSE_LOGGED && schedule_pressure(scheduler, cursor);
    if (recipe->forward != NULL && state_table_lacks(&scheduler->states, cursor, recipe)) {
        lift_pressure(scheduler);
        add_call(scheduler, cursor, recipe->forward, PURPOSE_FORWARD);
    }
    ScheduledCall call = with_handle(scheduler, cursor, recipe, purpose);
    StateSlots dropped = {0};
    call.under_pressure = under_pressure;
    call.keeps_state = cursor->step.keep_state || purpose == PURPOSE_FORWARD;
    call.state = state_table_assign(&scheduler->states, cursor, recipe, call.keeps_state, &dropped);
    add(scheduler, (StepAction){STEP_CALL, .call = call});
    if (dropped.count > 0) {
        add(scheduler, (StepAction){STEP_DROP_STATE, .dropped = dropped});
    }
}

void schedule_step(Scheduler *scheduler, const PlanCursor *cursor) {
    const Step *step = &cursor->step;
    scheduler->actions.count = 0;
    if (scheduler->process != step->place.thread->process) {
        change_process(scheduler, step->place.thread->process);
    }
    add_call(scheduler, cursor, step->recipe, PURPOSE_LOGGED);
    // The logged program got no handle from a call that failed, so it never destroys one.
    if (step->recipe->function->reissue == REISSUE_CREATE_HANDLE && step->logged->failed) {
        release_handle(scheduler, step->place.thread);
    }
}

ScheduledCall schedule_trial(Scheduler *scheduler, const PlanCursor *cursor, const Recipe *recipe) {
    return with_handle(scheduler, cursor, recipe, PURPOSE_TRIAL);
}

void scheduler_free(Scheduler *scheduler) {
    VECTOR_FREE(&scheduler->actions);
    handle_table_free(&scheduler->handles);
    state_table_free(&scheduler->states);
    map_free(&scheduler->prepared);
}
