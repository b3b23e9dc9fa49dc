#include "analysis/diff/side.h"

#include <inttypes.h>

// A problem can run under many sets of conditions: a batch norm with a cumulative average has
// another factor in every step. The fields are kept of this many sets for each problem.
enum { MOST_NAMED_CONDITIONS = 64 };
// A side keeps this many variants beside the first of each problem.
enum { MOST_FURTHER_VARIANTS = 500000 };

#define APPEND(first, last, item)                                                                  \
    (*((first) != NULL ? &(last)->next : &(first)) = (item), (last) = (item))

static Side *add_side(Sides *sides, Job *job, const LogProcess *process) {
    Side *side = memory_zeroed(1, sizeof(Side));
    side->job = job;
    side->arena.overflow = &job->catalog.paged;
    side->process = process;
    VECTOR_PUSH(&sides->list, side);
    return side;
}

static Side *side_of(Sides *sides, const CallPlace *place) {
    if (!sides->by_process) {
        return sides->list.items[sides->list.count - 1];
    }
    const LogProcess *process = place->thread->process;
    Side *side = map_get(&sides->side_by_process, process->index);
    if (side == NULL) {
        side = add_side(sides, sides->jobs.items[0], process);
        map_put(&sides->side_by_process, process->index, side);
    }
    return side;
}

static bool is_comparable(const Operation *operation) {
    return operation != NULL && operation->problem.is_readable;
}

static void note_appearance(Side *side, const Appearance *appearance) {
    size_t thread = appearance->place.thread->index;
    Sequence *sequence = map_get(&side->sequence_by_thread, thread);
    if (sequence == NULL) {
        sequence = ARENA_NEW(&side->arena, Sequence, 1);
        map_put(&side->sequence_by_thread, thread, sequence);
        VECTOR_PUSH(&side->sequences, sequence);
    }
    VECTOR_PUSH(&sequence->appearances, appearance);
    sequence->set_key += appearance->problem->key;
    sequence->order_key = hash_number(sequence->order_key, appearance->problem->key);
}

static History *history_of(Side *side, SideProblem *entry, const CallPlace *place) {
    if (entry->histories != NULL && entry->histories->appearance.place.thread == place->thread) {
        return entry->histories;
    }
    uint64_t key = hash_number(entry->problem->key, place->thread->index);
    History *history = map_get(&side->further_histories, key);
    if (history == NULL) {
        history = ARENA_NEW(&side->arena, History, 1);
        history->appearance = (Appearance){entry->problem, *place};
        if (entry->histories != NULL) {
            map_put(&side->further_histories, key, history);
        }
        APPEND(entry->histories, entry->last_history, history);
        note_appearance(side, &history->appearance);
    }
    return history;
}

static void extend_history(Side *side, History *history, const Variant *variant) {
    if (usage_is_autotuning(&side->usage, history->appearance.place.thread)) {
        *history = (History){history->appearance, .tuned = true, .next = history->next};
        return;
    }
    if (history->first == NULL || history->last->variant != variant) {
        Stretch *stretch = ARENA_NEW(&side->arena, Stretch, 1);
        stretch->variant = variant;
        APPEND(history->first, history->last, stretch);
    }
    history->last->calls++;
    history->calls++;
}

static const Conditions *conditions_of(Sides *sides, Side *side, SideProblem *entry,
                                       Catalog *catalog, const Call *call) {
    uint64_t key = hash_number(entry->problem->key, catalog_conditions_key(catalog, call));
    const Conditions *known = entry->variants != NULL && entry->variants->conditions->key == key
                                  ? entry->variants->conditions
                                  : map_get(&side->further_conditions, key);
    if (known != NULL) {
        return known;
    }
    Conditions *conditions = ARENA_NEW(&side->arena, Conditions, 1);
    conditions->key = key;
    if (entry->variants != NULL) {
        map_put(&side->further_conditions, key, conditions);
    }
    cut_graphs_add(&side->cut_graphs, call, true);
    entry->conditions_key += key;
    if (entry->conditions_count++ < MOST_NAMED_CONDITIONS) {
        conditions->fields = field_store_conditions(&sides->fields, catalog, call);
    }
    if (conditions->fields != NULL) {
        APPEND(entry->conditions, entry->last_conditions, conditions);
    } else {
        entry->lacks_conditions = true;
    }
    return conditions;
}

uint64_t side_problem_calls(const SideProblem *entry) {
    uint64_t calls = 0;
    for (const History *history = entry->histories; history != NULL; history = history->next) {
        calls += history->calls;
    }
    // PyTorch uses the winner of autotuning at once, so that call went with the trials.
    for (const Variant *variant = entry->variants; entry->tuned && variant != NULL;
         variant = variant->next) {
        if (variant->use->used && variant->use->ended_tuning > 0) {
            return calls + 1;
        }
    }
    return calls > 0 ? calls : 1;
}

Variant *side_variant(const SideProblem *entry, uint64_t key) {
    return entry->variants != NULL && entry->variants->key == key
               ? entry->variants
               : map_get(&entry->side->further_variants, key);
}

// NULL if the side has no room for it.
static const Variant *variant_of(Sides *sides, Side *side, SideProblem *entry,
                                 const OperationUse *use, Catalog *catalog, const Call *call) {
    uint64_t key = hash_number(catalog_entry(catalog, call)->operation_key + call->tf32_override,
                               catalog_conditions_key(catalog, call));
    Variant *variant = side_variant(entry, key);
    if (variant != NULL) {
        return variant;
    }
    if (entry->variants != NULL && side->further_variants.count >= MOST_FURTHER_VARIANTS) {
        side->has_too_many_variants = true;
        return NULL;
    }
    variant = ARENA_NEW(&side->arena, Variant, 1);
    *variant = (Variant){key, use, conditions_of(sides, side, entry, catalog, call),
                         call->tf32_override, .first = call->place};
    if (entry->variants != NULL) {
        map_put(&side->further_variants, key, variant);
    }
    APPEND(entry->variants, entry->last_variant, variant);
    return variant;
}

static void add_problem(Sides *sides, Side *side, const OperationUse *use, Catalog *catalog,
                        const Call *call) {
    const Problem *problem = &use->operation->problem;
    SideProblem *entry = map_get(&side->by_problem, problem->key);
    if (entry == NULL) {
        entry = ARENA_NEW(&side->arena, SideProblem, 1);
        *entry = (SideProblem){problem, side, side->problems.count, call->place,
                               .fields = field_store_problem(&sides->fields, catalog, call)};
        map_put(&side->by_problem, problem->key, entry);
        VECTOR_PUSH(&side->problems, entry);
    }
    History *history = history_of(side, entry, &call->place);
    const Variant *variant = variant_of(sides, side, entry, use, catalog, call);
    if (variant != NULL && !call_failed(call)) {
        extend_history(side, history, variant);
    }
}

static void add_unreadable(Side *side, Catalog *catalog, const Call *call) {
    uint64_t key = hash_number(catalog_entry(catalog, call)->operation_key,
                               catalog_conditions_key(catalog, call));
    cut_graphs_add(&side->cut_graphs, call, false);
    if (!call->parts.items[0].cut && map_get(&side->further_conditions, key) == NULL) {
        map_put(&side->further_conditions, key, side);
        side->unreadable_key += key;
    }
}

static bool add_call(void *context, const Call *call) {
    Sides *sides = context;
    const LogProcess *process = call->place.thread->process;
    if (call->after_gap) {
        map_put(&sides->processes_with_gaps, (uintptr_t)process, sides);
    }
    if (call_computes(call)) {
        Side *side = side_of(sides, &call->place);
        side->has_gap |= map_get(&sides->processes_with_gaps, (uintptr_t)process) != NULL;
        Job *job = sides->jobs.items[sides->jobs.count - 1];
        const OperationUse *use = usage_add(&side->usage, call, &job->catalog);
        if (is_comparable(use->operation)) {
            add_problem(sides, side, use, &job->catalog, call);
        } else {
            add_unreadable(side, &job->catalog, call);
        }
        if (process->has_recorder) {
            side->has_recorder = true;
            side->has_overrides |= job->recorded.override_count > 0;
            value_trace_add(&side->values, job, call, use, side->has_gap, &sides->kept_digests);
        }
        // Before version 8 the variable is not logged, and has no effect.
        side->tf32_overrides |= call->version >= 8000 ? 1U << call->tf32_override : 0;
    } else if (call_failed(call) ||
               function_is_reissued_as(call->place.function, REISSUE_CREATE_HANDLE)) {
        side_of(sides, &call->place)->has_recorder |= process->has_recorder;
    } else if (slice_starts_with(slice_of(call->place.function->name), "cudnnFindConvolution")) {
        side_of(sides, &call->place)->has_searched = true;
    }
    return true;
}

static void list_choices(Side *side) {
    for (size_t i = 0; i < side->usage.operations.count; i++) {
        const OperationUse *use = usage_operation(&side->usage, i);
        const Problem *problem = &use->operation->problem;
        if (!is_comparable(use->operation)) {
            side->uncompared_calls += use->count;
            continue;
        }
        SideProblem *entry = map_get(&side->by_problem, problem->key);
        if (use->used) {
            UsedChoice *used = ARENA_NEW(&side->arena, UsedChoice, 1);
            used->choice = &use->operation->choice;
            APPEND(entry->used, entry->last_used, used);
        } else {
            entry->tuned = true;
        }
    }
}

static void attach_failures(Side *side) {
    const FailureList *failures = &side->job->failures.failures;
    for (size_t i = 0; i < failures->count; i++) {
        const Failure *failure = &failures->items[i];
        if (side->process != NULL && failure->place.thread->process != side->process) {
            continue;
        }
        if (!is_comparable(failure->operation)) {
            side->other_failure = side->other_failure != NULL ? side->other_failure : failure;
            continue;
        }
        SideProblem *entry = map_get(&side->by_problem, failure->operation->problem.key);
        if (entry != NULL && entry->failure == NULL) {
            entry->failure = failure;
        }
    }
}

static void list_machine(Side *side) {
    const Environment *environment = &side->job->environment;
    const LogProcess *process = side->process;
    for (size_t i = 0; i < environment->versions.count; i++) {
        uint32_t version = environment->versions.items[i];
        if (process == NULL || version == process->version || version == process->other_version) {
            VECTOR_PUSH(&side->versions, version);
        }
    }
    for (size_t i = 0; i < environment->devices.count; i++) {
        if (process == NULL || environment->devices.items[i] == process->device) {
            VECTOR_PUSH(&side->devices, environment->devices.items[i]);
        }
    }
}

// A framework computes forward on one thread and backward on another. Further threads of a process
// take their work in any order.
static bool has_thread_pool(const Side *side) {
    size_t *threads = memory_zeroed(side->job->environment.processes.count, sizeof *threads);
    bool found = false;
    for (size_t i = 0; i < side->usage.threads.count; i++) {
        found |= ++threads[side->usage.threads.items[i]->last_calls[0].thread->process->index] > 2;
    }
    free(threads);
    return found;
}

static void side_finish(Side *side) {
    side->has_thread_pool = has_thread_pool(side);
    usage_finish(&side->usage, &side->job->failures);
    list_choices(side);
    value_trace_finish(&side->values);
    attach_failures(side);
    list_machine(side);
    map_free(&side->usage.by_operation);
    map_free(&side->further_histories);
    map_free(&side->further_conditions);
    if (side->process != NULL) {
        bool with_file = side->job->files.count > 1;
        side->name = arena_printf(&side->arena, "process %" PRIu64 "%s%s", side->process->id,
                                  with_file ? " of " : "", with_file ? side->process->file : "");
    }
}

// Containers give their processes the same id, and one log may be named twice.
static void make_names_distinct(Sides *sides) {
    Map named = {0};
    for (size_t i = 0; i < sides->list.count; i++) {
        Side *side = sides->list.items[i];
        if (map_get(&named, hash_slice(0, slice_of(side->name))) != NULL) {
            side->name = arena_printf(&side->arena, "%s (%zu)", side->name, i + 1);
        }
        map_put(&named, hash_slice(0, slice_of(side->name)), side);
    }
    map_free(&named);
}

bool sides_read(Sides *sides, const char *const *paths, size_t path_count, Selection *selection,
                JobProgress *on_progress, Error *error) {
    sides->by_process = path_count == 1;
    for (size_t i = 0; i < path_count; i++) {
        Job *job = memory_zeroed(1, sizeof(Job));
        job->on_progress = on_progress;
        job->catalog.outlines_attention = sides->outlines_attention;
        VECTOR_PUSH(&sides->jobs, job);
        if (!sides->by_process) {
            add_side(sides, job, NULL)->name = paths[i];
        }
        selection_rewind(selection);
        JobVisitor visitor = {sides, .on_call = add_call, .assembly_in_any_order = true};
        if (!job_read(job, &paths[i], 1, selection, visitor, error)) {
            return false;
        }
        catalog_shrink(&job->catalog);
        for (size_t s = i; s < sides->list.count; s++) {
            side_finish(sides->list.items[s]);
        }
    }
    if (!selection_check_not_empty(selection, error)) {
        return false;
    }
    make_names_distinct(sides);
    return sides->list.count >= 2 ||
           FAIL(error,
                "%s has fewer than two processes that used cuDNN; give another log to "
                "compare it with",
                paths[0]);
}

bool sides_spell_attention_differently(const Sides *sides) {
    bool has_attention[2] = {false, false};
    for (size_t s = 0; s < sides->list.count; s++) {
        const Side *side = sides->list.items[s];
        for (size_t i = 0; i < side->problems.count; i++) {
            has_attention[side->job->environment.has_records] |=
                side_problem_at(side, i)->problem->attention != NULL;
        }
    }
    return has_attention[0] && has_attention[1];
}

void sides_free(Sides *sides) {
    for (size_t s = 0; s < sides->list.count; s++) {
        Side *side = sides->list.items[s];
        for (size_t i = 0; i < side->sequences.count; i++) {
            VECTOR_FREE(&side->sequences.items[i]->appearances);
        }
        VECTOR_FREE(&side->sequences);
        VECTOR_FREE(&side->problems);
        VECTOR_FREE(&side->versions);
        VECTOR_FREE(&side->devices);
        map_free(&side->by_problem);
        map_free(&side->sequence_by_thread);
        map_free(&side->further_histories);
        map_free(&side->further_conditions);
        map_free(&side->further_variants);
        cut_graphs_free(&side->cut_graphs);
        value_trace_free(&side->values);
        usage_free(&side->usage);
        arena_free(&side->arena);
        free(side);
    }
    for (size_t i = 0; i < sides->jobs.count; i++) {
        job_free(sides->jobs.items[i]);
        free(sides->jobs.items[i]);
    }
    field_store_free(&sides->fields);
    VECTOR_FREE(&sides->list);
    VECTOR_FREE(&sides->jobs);
    map_free(&sides->side_by_process);
    map_free(&sides->processes_with_gaps);
}
