#include "replay/actions/call_actions.h"

#include "replay/plan/recipe_data.h"
#include "replay/verdict/judge.h"

// A comparison that would take longer covers only some tiles. --stress makes many for each call.
enum { REFERENCE_SECONDS = 5, STRESS_REFERENCE_SECONDS = 1 };

typedef struct {
    const ReplayOptions *options;
    const ScheduledCall *call;
    const Recipe *recipe;
    Actions *actions;
} Lowering;

// The result is valid until the next action is added.
static Action *add(const Lowering *lowering, ActionKind kind) {
    VECTOR_PUSH(lowering->actions, ((Action){.kind = kind}));
    return &lowering->actions->items[lowering->actions->count - 1];
}

static When when_adapting(const ReplayOptions *options, const Step *step) {
    return options->strict                               ? WHEN_NEVER
           : step->place.thread->process->device == NULL ? WHEN_ALWAYS
                                                         : WHEN_ON_OTHER_MACHINE;
}

// With another engine, a call would not be the one that failed. But a message that names no engine
// leaves the choice to the heuristics, as its framework did.
When when_engine_may_change(const ReplayOptions *options, const Step *step) {
    if (step->recipe->from_message && step->recipe->backend.engine_problem != NULL) {
        return WHEN_ALWAYS;
    }
    if (step->logged->failed || options->strict) {
        return WHEN_NEVER;
    }
    return step->recipe->backend.engine_problem != NULL ? WHEN_ALWAYS
                                                        : when_adapting(options, step);
}

static bool has_logged_sizes(const Lowering *lowering) {
    Purpose purpose = lowering->call->purpose;
    return (purpose == PURPOSE_LOGGED || purpose == PURPOSE_STRESS) &&
           !lowering->recipe->from_message;
}

// A size stays as logged whenever the logged failure may have been about it.
static When when_growing(const Lowering *lowering, const Buffer *buffer) {
    const Step *step = lowering->call->step;
    if (!buffer_can_grow(lowering->recipe, buffer)) {
        return WHEN_NEVER;
    }
    return !has_logged_sizes(lowering)               ? WHEN_ALWAYS
           : failure_may_be_about_size(step->logged) ? WHEN_NEVER
                                                     : when_adapting(lowering->options, step);
}

static void add_preparation(const Lowering *lowering) {
    const Recipe *recipe = lowering->recipe;
    if (recipe->function->reissue == REISSUE_GRAPH) {
        bool is_trial = lowering->call->purpose == PURPOSE_TRIAL;
        When other_engine = when_engine_may_change(lowering->options, lowering->call->step);
        add(lowering, ACTION_PREPARE)->when = is_trial ? WHEN_NEVER : other_engine;
        Action *action = add(lowering, ACTION_SIZE_WORKSPACE);
        action->when = is_trial ? WHEN_ALWAYS : other_engine;
        action->buffer = recipe->buffer_count - 1;
        return;
    }
    add(lowering, ACTION_PREPARE);
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        When when = when_growing(lowering, &recipe->buffers[i]);
        if (when != WHEN_NEVER) {
            *add(lowering, ACTION_GROW) =
                (Action){ACTION_GROW, when, i, .is_adaptation = has_logged_sizes(lowering)};
        }
    }
}

static void add_fills(const Lowering *lowering) {
    const Recipe *recipe = lowering->recipe;
    for (int round = 0; round < FILL_ROUNDS; round++) {
        for (size_t i = 0; i < recipe->buffer_count; i++) {
            const Buffer *buffer = &recipe->buffers[i];
            const Fill fill = recipe_shared_fill(recipe, i, lowering->call->data);
            if (fill_round(&fill) != round || ((buffer->is_null || buffer->bytes == 0) &&
                                               when_growing(lowering, buffer) == WHEN_NEVER)) {
                continue;
            }
            bool is_list = fill.kind == FILL_LIST;
            Action *action = add(lowering, is_list ? ACTION_UPLOAD : ACTION_FILL);
            action->buffer = i;
            if (!is_list) {
                action->generator = fill_generator(&fill);
                action->seed = recipe_buffer_seed(recipe, buffer);
            }
        }
    }
}

// A translation takes the slots of the call that it stands for, in the order of its own buffers.
static void add_state_copies(const Lowering *lowering, ActionKind kind) {
    const Recipe *recipe = lowering->recipe;
    size_t state = 0;
    size_t count = lowering->call->state.count - lowering->call->passes_output;
    for (size_t i = 0; i < recipe->buffer_count && state < count; i++) {
        Role role = recipe->buffers[i].role;
        if (!buffer_has_slot(recipe, &recipe->buffers[i])) {
            continue;
        }
        bool is_kept =
            role == ROLE_STATE_OUT || (role == ROLE_STATE_UPDATE && lowering->call->keeps_state);
        if (kind == ACTION_KEEP_STATE ? is_kept : role != ROLE_STATE_OUT) {
            *add(lowering, kind) = (Action){kind, .buffer = i, .state = state};
        }
        state++;
    }
    Role output_role = kind == ACTION_KEEP_STATE ? ROLE_OUTPUT : ROLE_INPUT;
    for (size_t i = 0; i < recipe->buffer_count && lowering->call->passes_output; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        if (buffer->role == output_role && !buffer->is_null &&
            slice_is_any(slice_of(buffer->name), "y|yData")) {
            *add(lowering, kind) = (Action){kind, .buffer = i, .state = count};
        }
    }
}

// --stress makes a call again on data of its own.
static const SavedCall *saved_values(const Lowering *lowering) {
    return lowering->call->data == DATA_MILD ? lowering->recipe->saved : NULL;
}

static bool has_saved_data(const Lowering *lowering) {
    return saved_values(lowering) != NULL && saved_values(lowering)->has_data;
}

// They go over the synthetic fills, which remain wherever the file has no bytes.
static void add_saved_loads(const Lowering *lowering) {
    const Recipe *recipe = lowering->recipe;
    for (size_t i = 0; saved_values(lowering) != NULL && i < recipe->buffer_count; i++) {
        if (saved_input(recipe, i) != NULL) {
            When when = role_is_state(recipe->buffers[i].role) ? WHEN_ON_OTHER_MACHINE : WHEN_NEVER;
            *add(lowering, ACTION_LOAD_SAVED) = (Action){ACTION_LOAD_SAVED, when, .buffer = i};
        }
    }
}

// The reference of a call that reads state needs inputs of the forward call, which are not saved.
static const RefProgram *reference_for_saved_data(const Recipe *recipe) {
    const Reference *reference = recipe->checks != NULL ? recipe->checks->reference : NULL;
    return reference != NULL && !recipe->saved->reads_state &&
                   recipe->buffer_count == recipe->saved->count
               ? &reference->program
               : NULL;
}

static void add_saved_comparison(const Lowering *lowering) {
    const Recipe *recipe = lowering->recipe;
    When when = WHEN_NEVER;
    for (size_t i = 0; i < recipe->saved->count && recipe->saved->reads_state; i++) {
        if (role_is_state(recipe->buffers[i].role) && when != WHEN_ALWAYS &&
            role_reads(recipe->buffers[i].role) && !recipe->buffers[i].is_null) {
            when = saved_input(recipe, i) != NULL ? WHEN_ON_OTHER_MACHINE : WHEN_ALWAYS;
        }
    }
    *add(lowering, ACTION_COMPARE_SAVED) =
        (Action){ACTION_COMPARE_SAVED, when, .program = reference_for_saved_data(recipe),
                 .seconds = REFERENCE_SECONDS};
}

// Atomic additions happen in any order, and a dropout's generator moves on with every call.
static bool may_vary(const Lowering *lowering) {
    const Recipe *recipe = lowering->recipe;
    const Operation *operation = lowering->call->step->recipe->operation;
    return lowering->call->purpose == PURPOSE_TRIAL || operation->choice.nondeterministic ||
           recipe->uses_random_states || operation->choice.sums_atomically ||
           recipe->ranking.function != NULL;
}

// Whether --check, --repeat and --bench apply to the call.
static bool is_examined(const Lowering *lowering) {
    const Recipe *recipe = lowering->recipe;
    bool has_memory = false;
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        has_memory |= !recipe->buffers[i].is_null;
    }
    return has_memory && recipe->function->class == CALL_COMPUTE &&
           lowering->call->purpose != PURPOSE_FORWARD;
}

// cuDNN may not use what lies between the elements of a tensor. The rows beyond the length of a
// padded sequence are not poisoned, because cuDNN may read them and multiply them by 0.
static void add_gap_poison(const Lowering *lowering) {
    const Recipe *recipe = lowering->recipe;
    for (size_t i = 0; i < recipe->buffer_count && lowering->call->data != DATA_MILD; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        if (role_reads(buffer->role) && !buffer->is_null && buffer_has_gaps(buffer)) {
            add(lowering, ACTION_POISON_GAPS);
            return;
        }
    }
}

static void add_forward_results(const Lowering *lowering) {
    const CheckPlan *checks = lowering->recipe->checks;
    if (checks != NULL && checks->forward != NULL && !has_saved_data(lowering)) {
        add(lowering, ACTION_STORE_FORWARD)->program = &checks->forward->program;
    }
}

// A backward call whose forward results could not be made may overflow, as hard data may.
static void add_check(const Lowering *lowering) {
    const CheckPlan *checks = lowering->recipe->checks;
    Action *action = add(lowering, ACTION_CHECK);
    action->may_vary = may_vary(lowering);
    action->is_hard_data = lowering->call->data != DATA_MILD;
    action->seconds = action->is_hard_data ? STRESS_REFERENCE_SECONDS : REFERENCE_SECONDS;
    if (checks != NULL) {
        action->program = checks->reference != NULL ? &checks->reference->program : NULL;
        action->is_hard_data |= checks->no_forward != NULL;
    }
    // The sender's numbers may overflow, and the sender's lengths may leave results undefined.
    action->is_hard_data |= saved_values(lowering) != NULL && saved_values(lowering)->used != NULL;
    if (has_saved_data(lowering)) {
        // An algorithm may spread an input's NaN to results that do not depend on it.
        bool has_bad_number = lowering->recipe->saved->bad_number != NULL;
        action->program = has_bad_number ? NULL : reference_for_saved_data(lowering->recipe);
        action->may_vary |= !lowering->options->check;
    }
}

void lower_call(const ReplayOptions *options, const ScheduledCall *call, const Recipe *recipe,
                Actions *actions) {
    const Lowering lowering = {options, call, recipe, actions};
    bool is_trial = call->purpose == PURPOSE_TRIAL;
    bool examined = is_examined(&lowering);
    bool checked = examined && (options->check || is_trial || has_saved_data(&lowering));
    actions->count = 0;
    add_preparation(&lowering);
    if (recipe->buffer_count > 0) {
        add(&lowering, ACTION_PLACE);
        if (options->check || options->sweep || has_saved_data(&lowering)) {
            add(&lowering, ACTION_POISON);
        }
    }
    add_fills(&lowering);
    add_state_copies(&lowering, ACTION_RESTORE_STATE);
    add_saved_loads(&lowering);
    if (checked) {
        add_gap_poison(&lowering);
    }
    add_forward_results(&lowering);
    add(&lowering, ACTION_BIND);
    if (checked) {
        add(&lowering, ACTION_SNAPSHOT);
    }
    if (call->under_pressure) {
        add(&lowering, ACTION_APPLY_PRESSURE);
    }
    add(&lowering, ACTION_CALL);
    if ((recipe->function->flags & FUNCTION_USES_CUDA_GRAPH) != 0) {
        add(&lowering, ACTION_LAUNCH_GRAPH);
    }
    add(&lowering, ACTION_REPORT);
    add_state_copies(&lowering, ACTION_KEEP_STATE);
    if (checked && !is_trial && has_saved_data(&lowering)) {
        add_saved_comparison(&lowering);
    }
    if (checked) {
        add_check(&lowering);
    }
    if (examined && !is_trial && options->repeat > 1) {
        add(&lowering, ACTION_REPEAT)->rounds = options->repeat;
    }
    if (examined && (is_trial || (options->bench && call->purpose == PURPOSE_LOGGED))) {
        add(&lowering, ACTION_TIME);
    }
}
