#include "analysis/diff/side.h"

#include <inttypes.h>

// Past this many pairs of a thread and a problem, a side's order is followed no further.
enum { MOST_APPEARANCES = 100000 };
// The most sets of conditions that are kept for one problem, and for one side. There can be many: a
// batch norm with a cumulative average has another factor in every step.
enum { MOST_VARIANTS = 64, MOST_VARIANTS_OF_SIDE = 500000 };

static Side *add_side(Sides *sides, Job *job, const LogProcess *process) {
    Side *side = memory_zeroed(1, sizeof(Side));
    side->job = job;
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

static void note_appearance(Side *side, const CallPlace *place, const Problem *problem) {
    uint64_t key = hash_number(problem->key, place->thread->index);
    if (side->appeared.count >= MOST_APPEARANCES || map_get(&side->appeared, key) != NULL) {
        return;
    }
    map_put(&side->appeared, key, side);
    Sequence *sequence = map_get(&side->sequence_by_thread, place->thread->index);
    if (sequence == NULL) {
        sequence = ARENA_NEW(&side->arena, Sequence, 1);
        map_put(&side->sequence_by_thread, place->thread->index, sequence);
        VECTOR_PUSH(&side->sequences, sequence);
    }
    VECTOR_PUSH(&sequence->appearances, ((Appearance){problem, *place}));
    sequence->set_key += problem->key;
    sequence->order_key = hash_number(sequence->order_key, problem->key);
}

// Whether the side has not run the call under these conditions before.
static bool is_new_variant(Side *side, uint64_t key) {
    if (side->variants.count >= MOST_VARIANTS_OF_SIDE || map_get(&side->variants, key) != NULL) {
        return false;
    }
    map_put(&side->variants, key, side);
    return true;
}

static void add_problem(Sides *sides, Side *side, Catalog *catalog, const Call *call) {
    const Problem *problem = &catalog_operation(catalog, call)->problem;
    SideProblem *entry = map_get(&side->by_problem, problem->key);
    if (entry == NULL) {
        entry = ARENA_NEW(&side->arena, SideProblem, 1);
        *entry = (SideProblem){.problem = problem,
                               .first = call->place,
                               .fields = field_store_problem(&sides->fields, catalog, call)};
        map_put(&side->by_problem, problem->key, entry);
        VECTOR_PUSH(&side->problems, entry);
    }
    note_appearance(side, &call->place, problem);
    uint64_t key = hash_number(problem->key, catalog_conditions_key(catalog, call));
    if (!is_new_variant(side, key)) {
        return;
    }
    cut_graphs_add(&side->cut_graphs, call, true);
    entry->variants_key += key;
    const FieldList *conditions = entry->variants.count < MOST_VARIANTS
                                      ? field_store_conditions(&sides->fields, catalog, call)
                                      : NULL;
    if (conditions != NULL) {
        VECTOR_PUSH(&entry->variants, conditions);
    } else {
        entry->lacks_variants = true;
    }
}

static void add_unlisted(Side *side, Catalog *catalog, const Call *call) {
    uint64_t key = hash_number(catalog_entry(catalog, call)->operation_key,
                               catalog_conditions_key(catalog, call));
    if (!is_new_variant(side, key)) {
        return;
    }
    bool is_readable = catalog_computation(catalog, call)->operation.problem.is_readable;
    cut_graphs_add(&side->cut_graphs, call, is_readable);
    if (is_readable) {
        side->further_key += key;
    } else if (!call->parts.items[0].cut) {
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
        const Operation *operation = usage_add(&side->usage, call, &job->catalog);
        if (is_comparable(operation)) {
            add_problem(sides, side, &job->catalog, call);
        } else {
            add_unlisted(side, &job->catalog, call);
        }
        // Before version 8 the variable is not logged, and has no effect.
        side->tf32_overrides |= call->version >= 8000 ? 1U << call->tf32_override : 0;
    } else if (call_failed(call) ||
               function_is_reissued_as(call->place.function, REISSUE_CREATE_HANDLE)) {
        side_of(sides, &call->place);
    }
    return true;
}

static void list_choices(Side *side) {
    side->uncompared_calls = side->usage.unlisted.count;
    for (size_t i = 0; i < side->usage.operations.count; i++) {
        const OperationUse *use = side->usage.operations.items[i];
        const Problem *problem = &use->operation->problem;
        if (!is_comparable(use->operation)) {
            side->uncompared_calls += use->count;
            continue;
        }
        SideProblem *entry = map_get(&side->by_problem, problem->key);
        if (use->used) {
            VECTOR_PUSH(&entry->used, use->operation);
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

static void side_finish(Side *side) {
    usage_finish(&side->usage, &side->job->failures);
    list_choices(side);
    attach_failures(side);
    list_machine(side);
    map_free(&side->appeared);
    map_free(&side->variants);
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
    }
    for (size_t i = 0; i < sides->list.count; i++) {
        side_finish(sides->list.items[i]);
    }
    make_names_distinct(sides);
    return sides->list.count >= 2 ||
           FAIL(error,
                "%s has fewer than two processes that used cuDNN; give another log to "
                "compare it with",
                paths[0]);
}

void sides_free(Sides *sides) {
    for (size_t s = 0; s < sides->list.count; s++) {
        Side *side = sides->list.items[s];
        for (size_t i = 0; i < side->sequences.count; i++) {
            VECTOR_FREE(&side->sequences.items[i]->appearances);
        }
        for (size_t i = 0; i < side->problems.count; i++) {
            VECTOR_FREE(&side->problems.items[i]->used);
            VECTOR_FREE(&side->problems.items[i]->variants);
        }
        VECTOR_FREE(&side->sequences);
        VECTOR_FREE(&side->problems);
        VECTOR_FREE(&side->versions);
        VECTOR_FREE(&side->devices);
        map_free(&side->by_problem);
        map_free(&side->sequence_by_thread);
        map_free(&side->appeared);
        map_free(&side->variants);
        cut_graphs_free(&side->cut_graphs);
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
