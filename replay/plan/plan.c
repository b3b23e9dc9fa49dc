#include "replay/plan/plan.h"

#include "replay/plan/call_recipe.h"

// A recipe takes from 1 to 100 KiB. The steps themselves spill to disk.
enum { MOST_RECIPE_BYTES = 512 * 1024 * 1024, MOST_REMEMBERED_GRAPHS = 128 };

static bool is_full(const Plan *plan) {
    return !plan->has_no_size_limit &&
           plan->recipes.lasting.total + plan->logged_bytes > MOST_RECIPE_BYTES;
}

static const char *keep(Plan *plan, Slice text) {
    return text.size > 0 ? arena_copy(&plan->recipes.lasting, text) : NULL;
}

static void keep_recorded(Plan *plan, const Recorded *recorded, LoggedOutcome *outcome) {
    Arena *arena = &plan->recipes.lasting;
    if (recorded->progress == PROGRESS_RUNNING) {
        outcome->fault = keep(plan, slice_of(recorded->fault));
        outcome->fault_code = recorded->fault_code;
        outcome->status = outcome->failed ? outcome->status : outcome->fault;
        outcome->failed = true;
    }
    if (recorded->values_file != NULL) {
        outcome->values_file = keep(plan, slice_of(recorded->values_file));
    }
    outcome->digests = digests_copy(recorded->digests, arena);
    outcome->wrote_nan = digests_non_finite(outcome->digests).nan_output != NULL;
}

// Leaves in `recorded` what a LoggedOutcome keeps of it, and returns a hash of that.
static uint64_t select_recorded(const Plan *plan, const Call *call, Recorded *recorded) {
    if (is_full(plan)) {
        *recorded = (Recorded){0};
    }
    Slice file = slice_of(recorded->values_file != NULL ? recorded->values_file : "");
    if (recorded->progress == PROGRESS_RUNNING || slice_starts_with(file, "values-") ||
        digests_non_finite(recorded->digests).nan_output != NULL) {
        return hash_slice(1, call_part_body(call, call_recorded_part(call)));
    }
    recorded->digests.count = 0;
    return file.size > 0 ? hash_slice(0, file) : 0;
}

static const LoggedOutcome *logged_outcome(Plan *plan, const Call *call) {
    TracebackMessage message = {0};
    bool failed = call_failed(call);
    if (failed && (is_full(plan) || !call_find_reason(call, call->status, &message))) {
        message.reason = (Slice){0};
    }
    const CallPart *traceback = call_last_part(call, PART_TRACEBACK);
    Slice warned =
        traceback != NULL ? traceback_status(call_part_body(call, traceback)) : (Slice){0};
    Slice status = slice_of(call->status);
    arena_reset(&plan->scratch);
    Recorded recorded = recorded_decode(call, &plan->scratch);
    uint64_t key = select_recorded(plan, call, &recorded) + call_never_returned(call);
    key = hash_slice(hash_slice(hash_slice(key, status), warned), message.reason);
    LoggedOutcome *outcome = map_get(&plan->outcome_by_text, key);
    if (outcome == NULL) {
        outcome = ARENA_NEW(&plan->recipes.lasting, LoggedOutcome, 1);
        Text reason = {0};
        traceback_format_reason(&reason, &message);
        *outcome =
            (LoggedOutcome){keep(plan, status), keep(plan, text_slice(&reason)), keep(plan, warned),
                            .failed = failed, .never_returned = call_never_returned(call)};
        text_free(&reason);
        keep_recorded(plan, &recorded, outcome);
        map_put(&plan->outcome_by_text, key, outcome);
    }
    return outcome;
}

static Recipe *recipe_for(Plan *plan, const Call *call) {
    uint64_t key = call->parts.items[0].kind;
    plan->recipes.last_graph = NULL;
    if (call->place.function->finalizes) {
        const Call *graph = plan->recipes.last_graph =
            map_get(&plan->last_graphs, call->place.thread->index);
        key = graph != NULL ? hash_slice(key, text_slice(&graph->text)) : key;
    }
    Catalog *catalog = &plan->job->catalog;
    catalog_select(catalog, call);
    key = hash_number(key + call->tf32_override, catalog->hash);
    plan->recipes.saved = plan->saved_request.key != 0 ? &plan->saved_request : NULL;
    key += plan->saved_request.key;
    Recipe *recipe = map_get(&plan->recipe_by_call, key);
    if (recipe != NULL) {
        return recipe;
    }
    if (is_full(plan)) {
        if (plan->past_limit == NULL) {
            plan->past_limit = recipe_new(&plan->recipes, NULL);
        }
        plan->past_limit->skip_reason = "the plan has reached its limit of 512 MiB of distinct "
                                        "calls; replay the log in parts with --calls";
        return plan->past_limit;
    }
    recipe = recipe_of_call(&plan->recipes, catalog, call);
    if (catalog->addresses.count > UINT16_MAX) {
        recipe->skip_reason = "its record holds more than 65,535 addresses";
    }
    if (plan->keep_logged_calls) {
        call_copy(&recipe->logged, call);
        plan->logged_bytes += recipe->logged.text.capacity;
    }
    map_put(&plan->recipe_by_call, key, recipe);
    return recipe;
}

static void count_memory(Plan *plan, const Step *step, const uint64_t *addresses) {
    const Recipe *recipe = step->recipe;
    uint64_t bytes = UINT64_MAX;
    placements_of_call(recipe, addresses, &plan->placements);
    layout_place(plan->placements.items, plan->placements.count, &bytes);
    plan->largest_call_bytes = bytes > plan->largest_call_bytes ? bytes : plan->largest_call_bytes;
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        plan->has_graph_workspace |= buffer->role == ROLE_WORKSPACE && !buffer->size_exact &&
                                     !buffer->is_null && !recipe->knows_workspace;
    }
    if (recipe->operation == NULL) {
        return;
    }
    PlannedOperation *planned = map_get(&plan->operation_by_identity, (uintptr_t)recipe->operation);
    if (planned == NULL) {
        planned = ARENA_NEW(&plan->recipes.lasting, PlannedOperation, 1);
        *planned = (PlannedOperation){.operation = recipe->operation, .first = step->place};
        map_put(&plan->operation_by_identity, (uintptr_t)recipe->operation, planned);
        VECTOR_PUSH(&plan->operations, planned);
    }
    planned->count++;
    planned->bytes = bytes > planned->bytes ? bytes : planned->bytes;
}

uint64_t state_key(const Step *step, uint64_t address) {
    return hash_number((uintptr_t)step->place.thread->process, address);
}

// State is worth keeping only if a later call reads it. So the call that reads it goes back and
// marks the step that last used it.
static bool link_state(Plan *plan, const Step *step, const uint64_t *addresses) {
    for (size_t i = 0; i < step->recipe->buffer_count; i++) {
        const Buffer *buffer = &step->recipe->buffers[i];
        if (!role_is_state(buffer->role) || buffer->is_null ||
            buffer->address == ADDRESS_NOT_LOGGED) {
            continue;
        }
        uint64_t key = state_key(step, addresses[buffer->address]);
        uint64_t *last_use = map_get(&plan->last_state_use, key);
        const bool keep_state = true;
        if (last_use == NULL) {
            last_use = ARENA_NEW(&plan->recipes.lasting, uint64_t, 1);
            map_put(&plan->last_state_use, key, last_use);
        } else if (buffer->role != ROLE_STATE_OUT && *last_use < spool_size(&plan->steps) &&
                   !spool_overwrite(&plan->steps, *last_use + offsetof(Step, keep_state),
                                    &keep_state, sizeof keep_state, &plan->error)) {
            return false;
        }
        *last_use = spool_size(&plan->steps);
    }
    return true;
}

static bool is_never_reissued(const Function *function) {
    return function->row != NULL &&
           (function->row->reissue == REISSUE_NEVER || function->row->reissue == REISSUE_IF_FAILED);
}

// A later Finalize that fails may be about this graph and not print it.
static void remember_graph(Plan *plan, const Call *call) {
    if (!call_finalized(call, "CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR")) {
        return;
    }
    Call *kept = map_get(&plan->last_graphs, call->place.thread->index);
    if (kept == NULL && plan->last_graphs.count == MOST_REMEMBERED_GRAPHS) {
        return;
    }
    if (kept == NULL) {
        kept = memory_zeroed(1, sizeof *kept);
        map_put(&plan->last_graphs, call->place.thread->index, kept);
    }
    call_copy(kept, call);
}

static bool adds_nothing_new(Plan *plan, const Call *call) {
    if (call_failed(call) || call_has_fault(call) || call_never_returned(call) ||
        call_is_saved_whole(call, &plan->scratch)) {
        return false;
    }
    if (!call_computes(call)) {
        return true;
    }
    Catalog *catalog = &plan->job->catalog;
    const CatalogEntry *entry = catalog_entry(catalog, call);
    uint64_t variant = hash_number(entry->operation_key + call->tf32_override,
                                   catalog_conditions_key(catalog, call));
    PlannedOperation *planned = map_get(&plan->operation_by_identity, (uintptr_t)entry->operation);
    if (planned == NULL || map_get(&plan->variants, variant) == NULL) {
        map_put(&plan->variants, variant, plan);
        return false;
    }
    planned->count++;
    return true;
}

bool plan_takes_call(const Call *call) {
    return call_failed(call) || (call_is_counted(call) && !is_never_reissued(call->place.function));
}

static void follow_tf32_override(Plan *plan, const Call *call) {
    if (spool_size(&plan->steps) == 0) {
        plan->tf32_override = call->tf32_override;
    }
    if (call_computes(call) &&
        (call->tf32_override != plan->tf32_override || call->tf32_override == TF32_OTHER_VALUE)) {
        assumptions_add(&recipe_for(plan, call)->assumptions,
                        "it was logged under another value of NVIDIA_TF32_OVERRIDE than the replay "
                        "has; if the processes differ in it, replay each with --process");
    }
}

const char *plan_tf32_override(const Plan *plan) {
    return plan->tf32_override == TF32_FORCED_OFF  ? "0"
           : plan->tf32_override == TF32_FORCED_ON ? "1"
                                                   : NULL;
}

void plan_observe_call(void *context, const Call *call) {
    Plan *plan = context;
    shape_overrides_follow(&plan->shape_overrides, &plan->job->catalog, call);
}

// Makes the recipe of a call that has saved values, since that shows whether they are the call's.
static bool find_saved_values(Plan *plan, const Call *call) {
    SavedRequest *request = &plan->saved_request;
    arena_reset(&plan->scratch);
    if (saved_request_of_call(&plan->saved, plan->job, call, &plan->scratch, request) &&
        request->key != 0) {
        recipe_for(plan, call);
    }
    if (request->error.message[0] != '\0') {
        plan->error = request->error;
        plan->failed = true;
    }
    return !plan->failed;
}

bool plan_add_call(void *context, const Call *call) {
    Plan *plan = context;
    remember_graph(plan, call);
    if (!plan_takes_call(call)) {
        plan->folded += call_is_counted(call);
        return true;
    }
    if (!find_saved_values(plan, call)) {
        return false;
    }
    follow_tf32_override(plan, call);
    if (shape_overrides_apply(&plan->shape_overrides, &plan->job->catalog, call) &&
        recipe_for(plan, call)->override_count == 0) {
        shape_overrides_assume(&recipe_for(plan, call)->assumptions);
    }
    if (plan->unique && adds_nothing_new(plan, call)) {
        return true;
    }
    plan->recipes.lasting.overflow = plan->pages_recipes ? &plan->paged : NULL;
    paged_memory_note_use(&plan->paged);
    Step step;
    memset(&step, 0, sizeof step); // its padding goes to a file
    step.place = call->place;
    step.recipe = recipe_for(plan, call);
    step.logged = logged_outcome(plan, call);
    step.handle = call->handle;
    step.stream = call->stream;
    step.version = call->version;
    const AddressList *logged = &plan->job->catalog.addresses;
    step.address_count = step.recipe->skip_reason == NULL ? (uint16_t)logged->count : 0;

    text_clear(&plan->entry);
    text_append(&plan->entry, (Slice){(const char *)&step, sizeof step});
    for (size_t i = 0; i < step.address_count; i++) {
        const uint64_t *address = &logged->items[i].value;
        text_append(&plan->entry, (Slice){(const char *)address, sizeof *address});
    }
    const uint64_t *addresses = (const uint64_t *)(plan->entry.data + sizeof step);
    if (step.recipe->skip_reason == NULL && step.recipe->buffer_count > 0) {
        count_memory(plan, &step, addresses);
        plan->failed = !link_state(plan, &step, addresses);
    }
    plan->failed = plan->failed ||
                   !spool_append(&plan->steps, plan->entry.data, plan->entry.size, &plan->error);
    return !plan->failed;
}

bool plan_next(Plan *plan, PlanCursor *cursor) {
    if (plan->failed || cursor->next >= spool_size(&plan->steps)) {
        return false;
    }
    paged_memory_note_use(&plan->paged);
    cursor->offset = cursor->next;
    plan->failed =
        !spool_read(&plan->steps, cursor->offset, &cursor->step, sizeof(Step), &plan->error);
    size_t count = plan->failed ? 0 : cursor->step.address_count;
    while (cursor->addresses.count < count) {
        VECTOR_PUSH(&cursor->addresses, 0);
    }
    plan->failed = plan->failed ||
                   !spool_read(&plan->steps, cursor->offset + sizeof(Step), cursor->addresses.items,
                               count * sizeof(uint64_t), &plan->error);
    cursor->next = cursor->offset + sizeof(Step) + count * sizeof(uint64_t);
    return !plan->failed;
}

bool step_failed_in_log(const Plan *plan, const Step *step) {
    return step->logged->fault != NULL ||
           (step->logged->failed && !failures_is_probe(&plan->job->failures, &step->place));
}

bool step_is_folded(const Plan *plan, const Step *step) {
    return is_never_reissued(step->place.function) && !step_failed_in_log(plan, step);
}

bool plan_has_work(Plan *plan) {
    PlanCursor cursor = {0};
    bool found = false;
    while (!found && plan_next(plan, &cursor)) {
        found = cursor.step.recipe->skip_reason == NULL && !step_is_folded(plan, &cursor.step);
    }
    VECTOR_FREE(&cursor.addresses);
    return found;
}

bool plan_find_call(Plan *plan, const char *file, uint64_t number, uint64_t *offset) {
    PlanCursor cursor = {0};
    uint64_t nearest = UINT64_MAX;
    while (nearest != number && plan_next(plan, &cursor)) {
        const CallPlace *place = &cursor.step.place;
        if (place->number >= number && place->number < nearest &&
            (file == NULL || place->thread->process->file == file)) {
            nearest = place->number;
            *offset = cursor.offset;
        }
    }
    VECTOR_FREE(&cursor.addresses);
    return nearest != UINT64_MAX;
}

uint64_t plan_state_bytes(Plan *plan) {
    Map live = {0};
    uint64_t bytes = 0;
    uint64_t peak = 0;
    PlanCursor cursor = {0};
    while (plan->last_state_use.count > 0 && plan_next(plan, &cursor)) {
        const Recipe *recipe = cursor.step.recipe;
        for (size_t i = 0; recipe->skip_reason == NULL && i < recipe->buffer_count; i++) {
            Buffer *buffer = &recipe->buffers[i];
            if (!role_is_state(buffer->role) || buffer->is_null ||
                buffer->address == ADDRESS_NOT_LOGGED) {
                continue;
            }
            uint64_t key = state_key(&cursor.step, cursor.addresses.items[buffer->address]);
            const Buffer *earlier = map_remove(&live, key);
            bytes -= earlier != NULL ? earlier->bytes : 0;
            if (cursor.step.keep_state) {
                map_put(&live, key, buffer);
                bytes += buffer->bytes;
            }
        }
        peak = bytes > peak ? bytes : peak;
    }
    VECTOR_FREE(&cursor.addresses);
    map_free(&live);
    return peak;
}

void plan_free(Plan *plan) {
    for (size_t i = 0; i < plan->last_graphs.capacity; i++) {
        if (plan->last_graphs.slots[i].value != NULL) {
            call_free(plan->last_graphs.slots[i].value);
            free(plan->last_graphs.slots[i].value);
        }
    }
    map_free(&plan->last_graphs);
    shape_overrides_free(&plan->shape_overrides);
    recipe_store_free(&plan->recipes);
    saved_source_free(&plan->saved);
    paged_memory_free(&plan->paged);
    spool_free(&plan->steps);
    VECTOR_FREE(&plan->operations);
    map_free(&plan->recipe_by_call);
    map_free(&plan->outcome_by_text);
    map_free(&plan->operation_by_identity);
    map_free(&plan->last_state_use);
    map_free(&plan->variants);
    VECTOR_FREE(&plan->placements);
    text_free(&plan->entry);
    arena_free(&plan->scratch);
}
