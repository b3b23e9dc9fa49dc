#include "replay/actions/step_actions.h"

#include "replay/plan/recipe_data.h"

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
    ScheduledCall call = {step,    cursor->addresses.items, recipe,
                          purpose, scheduler->data,         .handle = NO_SLOT};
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
                     Purpose purpose, int output_slot) {
    if (recipe->skip_reason != NULL) {
        add(scheduler, (StepAction){STEP_CALL, .call = {&cursor->step, cursor->addresses.items,
                                                        recipe, purpose, .handle = NO_SLOT}});
        return;
    }
    bool under_pressure = purpose == PURPOSE_LOGGED && schedule_pressure(scheduler, cursor);
    if (recipe->forward != NULL &&
        (output_slot != NO_SLOT || state_table_lacks(&scheduler->states, cursor, recipe))) {
        lift_pressure(scheduler);
        add_call(scheduler, cursor, recipe->forward, PURPOSE_FORWARD, output_slot);
    }
    ScheduledCall call = with_handle(scheduler, cursor, recipe, purpose);
    StateSlots dropped = {0};
    call.under_pressure = under_pressure;
    call.keeps_state = cursor->step.keep_state || purpose == PURPOSE_FORWARD;
    call.state = state_table_assign(&scheduler->states, cursor, recipe, call.keeps_state, &dropped);
    if (output_slot != NO_SLOT) {
        call.passes_output = true;
        call.state.slots[call.state.count++] = output_slot;
    }
    if (output_slot != NO_SLOT && purpose != PURPOSE_FORWARD) {
        dropped.slots[dropped.count++] = output_slot;
        slots_release(&scheduler->states.slots, output_slot);
    }
    add(scheduler, (StepAction){STEP_CALL, .call = call});
    if (dropped.count > 0) {
        add(scheduler, (StepAction){STEP_DROP_STATE, .dropped = dropped});
    }
}

// The log's own forward call may have had other data, or another call may have used its addresses
// since. So where results are checked, a backward call always gets a forward call of its own.
static void add_own_call(Scheduler *scheduler, const PlanCursor *cursor, Purpose purpose) {
    const Recipe *recipe = cursor->step.recipe;
    bool needs_forward = recipe->forward != NULL && recipe->skip_reason == NULL &&
                         options_need_real_data(scheduler->options);
    add_call(scheduler, cursor, recipe, purpose,
             needs_forward ? slots_take(&scheduler->states.slots) : NO_SLOT);
}

bool data_suits_call(const Recipe *recipe, DataSet data) {
    return recipe != NULL && (recipe_suits(recipe, data) || data_suits_call(recipe->forward, data));
}

static void choose_data(Scheduler *scheduler, const Step *step) {
    DataSet data = scheduler->options->data;
    scheduler->data = data_suits_call(step->recipe, data) ? data : DATA_MILD;
}

void schedule_step(Scheduler *scheduler, const PlanCursor *cursor) {
    const Step *step = &cursor->step;
    scheduler->actions.count = 0;
    if (scheduler->process != step->place.thread->process) {
        change_process(scheduler, step->place.thread->process);
    }
    choose_data(scheduler, step);
    add_own_call(scheduler, cursor, PURPOSE_LOGGED);
    // The logged program got no handle from a call that failed, so it never destroys one.
    if (step->recipe->function->reissue == REISSUE_CREATE_HANDLE && step->logged->failed) {
        release_handle(scheduler, step->place.thread);
    }
}

void schedule_stress(Scheduler *scheduler, const PlanCursor *cursor, DataSet data) {
    scheduler->actions.count = 0;
    scheduler->data = data;
    add_own_call(scheduler, cursor, PURPOSE_STRESS);
}

ScheduledCall schedule_trial(Scheduler *scheduler, const PlanCursor *cursor, const Recipe *recipe) {
    choose_data(scheduler, &cursor->step);
    return with_handle(scheduler, cursor, recipe, PURPOSE_TRIAL);
}

void scheduler_free(Scheduler *scheduler) {
    VECTOR_FREE(&scheduler->actions);
    handle_table_free(&scheduler->handles);
    state_table_free(&scheduler->states);
    map_free(&scheduler->prepared);
}
