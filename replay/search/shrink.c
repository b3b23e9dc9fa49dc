// Each size is first brought down to a power of two, where most limits lie. A kernel's bug often
// needs a partly filled tile instead, so the size then loses whole tiles. Last, it goes down to
// where the failure ends. Each step is a bisection, so it finds a small size that fails, and not
// always the smallest.
#include "replay/search/shrink.h"

#include "replay/search/candidate.h"
#include "replay/search/reshape.h"
#include "replay/search/shape_rules.h"

typedef struct {
    Reduction *reduction;
    const CallTag *tag;
    Job job; // that `call` belongs to
    Call call;
    Shapes shapes;
    Map outcomes; // by the hash of the sizes
    FILE *relog;  // of the smallest candidate that failed
    Arena arena;
} Shrinking;

static bool copy_call(void *context, const Call *call) {
    Shrinking *shrinking = context;
    if (strcmp(call->place.function->name, shrinking->tag->place.function->name) == 0) {
        call_copy(&shrinking->call, call);
    }
    return true;
}

// The first call of the function that failed, or else its last.
static size_t find_failing_call(const Excerpt *excerpt, const char *function) {
    size_t found = excerpt->calls.count;
    for (size_t i = 0; i < excerpt->calls.count; i++) {
        const CallTag *tag = &excerpt->calls.items[i].tag;
        if (strcmp(tag->place.function->name, function) == 0 &&
            (found == excerpt->calls.count || !excerpt->calls.items[found].tag.failed)) {
            found = i;
        }
    }
    return found;
}

static Candidate cut_relog(Shrinking *shrinking, Excerpt *excerpt) {
    Reduction *reduction = shrinking->reduction;
    JobVisitor visitor = {excerpt, .on_any_call = excerpt_add, .keeps_raw = true};
    if (!reduction_read_file(reduction, shrinking->relog, excerpt->job, excerpt->selection,
                             visitor) ||
        !excerpt_finish(excerpt)) {
        return (Candidate){0};
    }
    size_t index = find_failing_call(excerpt, shrinking->tag->place.function->name);
    if (index == excerpt->calls.count) {
        return (Candidate){0};
    }
    bool as_logged = reduction->failure->outcome == OUTCOME_REPRODUCED &&
                     !reduction->whole->options.limits_memory &&
                     reduction->excerpt->job->environment.remade != REMADE_UNLOGGED;
    excerpt->job->environment.remade =
        reduction->excerpt->job->environment.remade == REMADE_FROM_MESSAGE ? REMADE_FROM_MESSAGE
        : as_logged                                                        ? REMADE_AS_LOGGED
                                                                           : REMADE_UNLOGGED;
    bool *chosen = memory_zeroed(excerpt->calls.count, sizeof *chosen);
    chosen[index] = true;
    excerpt_add_needs(excerpt, chosen);
    Candidate candidate =
        candidate_of_calls(reduction, excerpt, chosen, excerpt->calls.items[index].tag.order);
    free(chosen);
    return candidate;
}

static void list_tensors(Shrinking *shrinking) {
    Reduction *reduction = shrinking->reduction;
    const Shapes *shapes = &shrinking->shapes;
    reduction->tensors.count = 0;
    for (size_t t = 0; t < shapes->tensors.count; t++) {
        const ShapedTensor *tensor = &shapes->tensors.items[t];
        ShrunkTensor shrunk = {arena_copy(&reduction->arena, slice_of(tensor->name)),
                               integers_copy(tensor->logged.dims, &reduction->arena),
                               shapes_resize(shapes, tensor, &reduction->arena).dims};
        if (!tensor->is_virtual) {
            VECTOR_PUSH(&reduction->tensors, shrunk);
        }
    }
    reduction->sizes.count = 0;
    for (size_t i = 0; i < shapes->free.count; i++) {
        const Axis *axis = &shapes->axes.items[shapes->free.items[i]];
        const char *tensor =
            arena_copy(&reduction->arena, slice_of(shapes->tensors.items[axis->tensor].name));
        FreeSize size = {axis->name != NULL ? axis->name
                                            : arena_printf(&reduction->arena, "dimension %zu of %s",
                                                           axis->dimension, tensor),
                         tensor, axis->dimension, axis->logged * axis->unit,
                         axis->size * axis->unit};
        VECTOR_PUSH(&reduction->sizes, size);
    }
}

// Keeps the log of the smallest candidate, if that fails when it is replayed in its turn.
static void keep_progress(Shrinking *shrinking) {
    Reduction *reduction = shrinking->reduction;
    if (shrinking->relog == NULL || reduction->end != REPLAY_RAN) {
        return;
    }
    Job job = {0};
    Excerpt excerpt = {&job, selection_new(), .wanted = plan_takes_call};
    Candidate candidate = cut_relog(shrinking, &excerpt);
    if (candidate.log != NULL && candidate_try(reduction, &candidate) == TRY_FAILS_ALIKE) {
        reduction->shrunk = true;
        list_tensors(shrinking);
        candidate_keep(reduction, &candidate);
    } else {
        reduction->shapes_problem = "smaller ones fail too, but cuDNN's log of them does not "
                                    "bring the failure back";
    }
    candidate_free(&candidate);
    selection_free(excerpt.selection);
    excerpt_free(&excerpt);
    job_free(&job);
    fclose(shrinking->relog);
    shrinking->relog = NULL;
}

static TryOutcome try_present_sizes(Shrinking *shrinking) {
    Arena arena = {0};
    Candidate candidate = candidate_begin(shrinking->reduction);
    candidate.relog = reduction_new_file(shrinking->reduction);
    candidate.limit_from_line = 1;
    candidate.resized_function = shrinking->call.place.function;
    candidate.resized =
        reshape_values(&shrinking->shapes, &shrinking->job.catalog.addresses, &arena);
    if (candidate.log != NULL) {
        log_writer_add(&candidate.writer, shrinking->tag, text_slice(&shrinking->call.raw));
    }
    TryOutcome outcome = candidate_try(shrinking->reduction, &candidate);
    if (outcome == TRY_FAILS_ALIKE) {
        FILE *older = shrinking->relog;
        shrinking->relog = candidate.relog;
        candidate.relog = older;
    }
    candidate_free(&candidate);
    arena_free(&arena);
    return outcome;
}

static void note_try(Shrinking *shrinking, const Axis *changed, TryOutcome outcome) {
    const Shapes *shapes = &shrinking->shapes;
    int64_t *sizes = ARENA_NEW(&shrinking->reduction->arena, int64_t, shapes->free.count);
    TriedSizes tried = {{sizes, shapes->free.count}, .outcome = outcome};
    for (size_t i = 0; i < shapes->free.count; i++) {
        const Axis *axis = &shapes->axes.items[shapes->free.items[i]];
        sizes[i] = axis->size * axis->unit;
        tried.changed = axis == changed ? i : tried.changed;
    }
    VECTOR_PUSH(&shrinking->reduction->tried, tried);
}

// The axis keeps the size if the failure stays.
static TryOutcome try_size(Shrinking *shrinking, Axis *axis, int64_t size) {
    int64_t before = axis->size;
    axis->size = size;
    uint64_t key = shapes_key(&shrinking->shapes);
    TryOutcome *outcome = map_get(&shrinking->outcomes, key);
    if (outcome == NULL) {
        outcome = ARENA_NEW(&shrinking->arena, TryOutcome, 1);
        *outcome = TRY_IMPOSSIBLE;
        if (shapes_are_consistent(&shrinking->shapes)) {
            *outcome = try_present_sizes(shrinking);
            note_try(shrinking, axis, *outcome);
        }
        map_put(&shrinking->outcomes, key, outcome);
    }
    axis->size = *outcome == TRY_FAILS_ALIKE ? size : before;
    return *outcome;
}

static void shrink_to_a_power_of_two(Shrinking *shrinking, Axis *axis) {
    int passes = 0;
    int fails = 64 - __builtin_clzll((uint64_t)axis->size - 1);
    if (try_size(shrinking, axis, 1) == TRY_FAILS_ALIKE) {
        return;
    }
    while (fails - passes > 1) {
        int middle = (passes + fails) / 2;
        *(try_size(shrinking, axis, INT64_C(1) << middle) == TRY_FAILS_ALIKE ? &fails : &passes) =
            middle;
    }
}

// A status comes from a rule about the sizes. Any other failure comes from a kernel.
static bool comes_from_a_kernel(const Reduction *reduction) {
    AttemptKind kind = reduction->failure->attempt->kind;
    return kind != ATTEMPT_STATUS && kind != ATTEMPT_REFUSED;
}

// Keeps the remainder modulo each common tile size. One tile less shows whether that is worth more
// tries, and the remainder alone is tried next because it usually fails too.
static void shrink_by_whole_tiles(Shrinking *shrinking, Axis *axis) {
    static const int64_t tiles[] = {256, 128, 64, 16};
    for (size_t i = 0; i < COUNT_OF(tiles); i++) {
        int64_t tile = tiles[i];
        int64_t passes = (axis->size - 1) % tile + 1;
        if (axis->size <= tile || try_size(shrinking, axis, axis->size - tile) != TRY_FAILS_ALIKE ||
            axis->size == passes || try_size(shrinking, axis, passes) == TRY_FAILS_ALIKE) {
            continue;
        }
        while (axis->size - passes > tile) {
            int64_t middle = passes + (axis->size - passes) / tile / 2 * tile;
            passes = try_size(shrinking, axis, middle) == TRY_FAILS_ALIKE ? passes : middle;
        }
    }
}

// Returns what one less gave, which is TRY_FAILS_ALIKE if the axis has shrunk.
static TryOutcome shrink_to_the_boundary(Shrinking *shrinking, Axis *axis) {
    TryOutcome below = axis->size > 1 ? try_size(shrinking, axis, axis->size - 1) : TRY_IMPOSSIBLE;
    for (int64_t passes = 0; below == TRY_FAILS_ALIKE && axis->size - passes > 1;) {
        int64_t middle = (passes + axis->size) / 2;
        passes = try_size(shrinking, axis, middle) == TRY_FAILS_ALIKE ? passes : middle;
    }
    return below;
}

static bool goes_on(const Shrinking *shrinking) {
    return shrinking->reduction->end == REPLAY_RAN && shrinking->reduction->shapes_problem == NULL;
}

static void search(Shrinking *shrinking) {
    Reduction *reduction = shrinking->reduction;
    Shapes *shapes = &shrinking->shapes;
    for (size_t i = 0; i < shapes->free.count && goes_on(shrinking); i++) {
        Axis *axis = &shapes->axes.items[shapes->free.items[i]];
        shrink_to_a_power_of_two(shrinking, axis);
        if (axis->size == axis->logged && comes_from_a_kernel(reduction)) {
            shrink_by_whole_tiles(shrinking, axis);
        }
        keep_progress(shrinking);
    }
    // A boundary holds only for the other sizes as they end up.
    for (bool changed = true; changed;) {
        changed = false;
        reduction->boundaries.count = 0;
        for (size_t i = 0; i < shapes->free.count && goes_on(shrinking); i++) {
            Axis *axis = &shapes->axes.items[shapes->free.items[i]];
            TryOutcome below = shrink_to_the_boundary(shrinking, axis);
            Boundary boundary = {reduction->sizes.items[i].tensor, axis->dimension,
                                 axis->size * axis->unit, below};
            if (axis->size > 1) {
                VECTOR_PUSH(&reduction->boundaries, boundary);
            }
            changed |= below == TRY_FAILS_ALIKE;
            keep_progress(shrinking);
        }
    }
}

static void keep_the_kernel(Shapes *shapes) {
    size_t kept = 0;
    for (size_t i = 0; i < shapes->free.count; i++) {
        shapes->free.items[kept] = shapes->free.items[i];
        kept += !shapes->axes.items[shapes->free.items[i]].picks_kernel;
    }
    shapes->free.count = kept;
}

void shrink_shapes(Reduction *reduction, size_t target) {
    Shrinking shrinking = {reduction, .tag = &reduction->excerpt->calls.items[target].tag};
    Text text = {0};
    excerpt_read_text(reduction->excerpt, target, &text);
    job_read_bytes(&shrinking.job, "the call", text_slice(&text),
                   (JobVisitor){&shrinking, copy_call, .keeps_raw = true});
    Error problem = {"the call cannot be read back"};
    if (shrinking.call.parts.count > 0 &&
        shapes_read(&catalog_computation(&shrinking.job.catalog, &shrinking.call)->values,
                    &shrinking.shapes, &problem)) {
        if (comes_from_a_kernel(reduction)) {
            keep_the_kernel(&shrinking.shapes);
        }
        list_tensors(&shrinking);
        // Other shapes get synthetic values, so they show nothing unless these fail without the
        // sender's.
        if (reduction->failure->blame != NULL && try_present_sizes(&shrinking) != TRY_FAILS_ALIKE) {
            reduction->shapes_problem =
                "the call fails only on its saved values, which fit no other shapes";
        }
        search(&shrinking);
    } else {
        reduction->shapes_problem = arena_copy(&reduction->arena, slice_of(problem.message));
    }
    if (shrinking.relog != NULL) {
        fclose(shrinking.relog);
    }
    text_free(&text);
    shapes_free(&shrinking.shapes);
    call_free(&shrinking.call);
    job_free(&shrinking.job);
    map_free(&shrinking.outcomes);
    arena_free(&shrinking.arena);
}
