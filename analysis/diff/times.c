#include "analysis/diff/times.h"

#include <math.h>

#include "analysis/diff/forms.h"
#include "analysis/diff/uses.h"

// Two processes time one call differently by about this share, however steady each of them is.
static const double LEAST_SPREAD = 0.03;
// On a shared GPU a few runs wait for another program, and the spread can be many times the median.
// The median is off by far less.
static const double MOST_SPREAD = 0.2;

static bool run_alike(const SideProblem *a, const SideProblem *b) {
    return aspects_of_use(a, b) == 0 && choices_are_comparable(a, b) &&
           a->side->tf32_overrides == b->side->tf32_overrides;
}

// Notes in `paired` which operations of the second side were taken.
static void add_first_side(Times *times, Map *paired) {
    const Side *a = times->sides[0];
    const Side *b = times->sides[1];
    Map forms = forms_of(b, a);
    for (size_t i = 0; i < a->problems.count; i++) {
        const SideProblem *entry = side_problem_at(a, i);
        const SideProblem *same = side_problem(b, entry->problem);
        Likeness likeness = SAME_SIZES;
        const SideProblem *other =
            same != NULL ? same : forms_find(&forms, entry->problem, &likeness);
        if (other != NULL && map_get(paired, other->index) != NULL) {
            other = NULL;
        } else if (other != NULL) {
            map_put(paired, other->index, paired);
        }
        VECTOR_PUSH(&times->operations,
                    ((TimedOperation){{entry, other},
                                      (double)side_problem_calls(entry),
                                      .runs_alike = same != NULL && run_alike(entry, same)}));
    }
    map_free(&forms);
}

// How much longer the first log is than the second, by the operations that both run.
static double ratio_of_lengths(const Times *times) {
    double calls[2] = {0, 0};
    for (size_t i = 0; i < times->operations.count; i++) {
        const TimedOperation *operation = &times->operations.items[i];
        if (operation->entries[1] != NULL) {
            calls[0] += operation->calls;
            calls[1] += (double)side_problem_calls(operation->entries[1]);
        }
    }
    return calls[1] > 0 ? calls[0] / calls[1] : 1;
}

static void add_second_side(Times *times, const Map *paired) {
    double ratio = ratio_of_lengths(times);
    for (size_t i = 0; i < times->sides[1]->problems.count; i++) {
        const SideProblem *entry = side_problem_at(times->sides[1], i);
        if (map_get(paired, entry->index) == NULL) {
            VECTOR_PUSH(&times->operations,
                        ((TimedOperation){{NULL, entry},
                                          .calls = ratio * (double)side_problem_calls(entry)}));
        }
    }
}

static const SideProblem *entry_of(const TimedOperation *operation) {
    return operation->entries[operation->entries[0] == NULL];
}

// Of equal weights, the operation that a log has earlier is first.
static int order_by(double a_weight, double b_weight, const TimedOperation *a,
                    const TimedOperation *b) {
    if (a_weight != b_weight) {
        return a_weight > b_weight ? -1 : 1;
    }
    int by_side = (a->entries[0] == NULL) - (b->entries[0] == NULL);
    return by_side != 0 ? by_side : entry_of(a)->index < entry_of(b)->index ? -1 : 1;
}

static int most_work_first(const void *one, const void *other) {
    const TimedOperation *a = one;
    const TimedOperation *b = other;
    return order_by(entry_of(a)->problem->work * a->calls, entry_of(b)->problem->work * b->calls, a,
                    b);
}

static int largest_difference_first(const void *one, const void *other) {
    const TimedOperation *a = one;
    const TimedOperation *b = other;
    return order_by(a->failed != NULL ? -1 : fabs(timed_difference(a)),
                    b->failed != NULL ? -1 : fabs(timed_difference(b)), a, b);
}

static void sort_operations(Times *times, int (*order)(const void *, const void *)) {
    if (times->operations.count > 0) {
        qsort(times->operations.items, times->operations.count, sizeof(TimedOperation), order);
    }
}

static void list_calls(Times *times, TimedOperation *operation, size_t side) {
    const SideProblem *entry = operation->entries[side];
    TimedCall **end = &operation->timed[side];
    for (const Variant *variant = entry->variants; variant != NULL; variant = variant->next) {
        // A side has used no choice if all of its calls were probes.
        bool counts = entry->used != NULL ? variant->use->used : variant == entry->variants;
        if (counts && times_call(times, side, &variant->use->first) == NULL) {
            *end = ARENA_NEW(&times->arena, TimedCall, 1);
            (*end)->use = variant->use;
            map_put(&times->calls[side], place_key(&variant->use->first), *end);
            end = &(*end)->next;
        }
    }
}

void times_start(Times *times, const Side *a, const Side *b) {
    *times = (Times){.sides = {a, b}};
    Map paired = {0};
    add_first_side(times, &paired);
    add_second_side(times, &paired);
    map_free(&paired);
    if (times->operations.count > MOST_TIMED_OPERATIONS) {
        sort_operations(times, most_work_first);
        times->left_out = times->operations.count - MOST_TIMED_OPERATIONS;
        times->operations.count = MOST_TIMED_OPERATIONS;
    }
    for (size_t i = 0; i < times->operations.count; i++) {
        TimedOperation *operation = &times->operations.items[i];
        for (size_t side = 0; side < (operation->runs_alike ? 1 : 2); side++) {
            if (operation->entries[side] != NULL) {
                list_calls(times, operation, side);
            }
        }
    }
}

// If a side used several choices, each counts as often as it ran.
static void average_side(TimedOperation *operation, size_t side) {
    double calls = 0;
    for (const TimedCall *call = operation->timed[side]; call != NULL; call = call->next) {
        calls += (double)call->use->count;
    }
    for (const TimedCall *call = operation->timed[side]; call != NULL; call = call->next) {
        double seconds = call->seconds * (double)call->use->count / calls;
        operation->seconds[side] += seconds;
        operation->noise += seconds * fmin(fmax(call->spread, LEAST_SPREAD), MOST_SPREAD) / 2;
        operation->is_unsteady |= call->spread > MOST_SPREAD;
        if (!call->is_timed && operation->failed == NULL) {
            operation->failed = call;
            operation->failed_side = side;
        }
    }
}

void times_finish(Times *times) {
    for (size_t i = 0; i < times->operations.count; i++) {
        TimedOperation *operation = &times->operations.items[i];
        average_side(operation, 0);
        average_side(operation, 1);
        if (operation->runs_alike) {
            operation->seconds[1] = operation->seconds[0];
            operation->noise = 0;
        }
        if (operation->failed == NULL) {
            times->timed_count++;
            times->calls_in_all += operation->calls;
            times->seconds[0] += operation->seconds[0] * operation->calls;
            times->seconds[1] += operation->seconds[1] * operation->calls;
            times->noise += operation->noise * operation->calls;
        }
    }
    sort_operations(times, largest_difference_first);
}

bool timed_operation_differs(const TimedOperation *operation) {
    return operation->failed == NULL &&
           fabs(operation->seconds[1] - operation->seconds[0]) > operation->noise;
}

bool times_differ(const Times *times) {
    return fabs(times->seconds[1] - times->seconds[0]) > times->noise;
}

bool timed_engine_is_free(const TimedOperation *operation) {
    if (operation->timed[0] == NULL || operation->timed[1] == NULL ||
        operation->entries[0]->problem->key != operation->entries[1]->problem->key) {
        return false;
    }
    const Choice *a = &operation->timed[0]->use->operation->choice;
    const Choice *b = &operation->timed[1]->use->operation->choice;
    Aspects aspects = aspects_of_choices(a, b);
    return a->algorithm != NULL && b->algorithm != NULL && (aspects & ASPECT_ALGORITHM) == 0 &&
           (aspects & (ASPECT_ENGINE | ASPECT_KNOBS)) != 0;
}

void times_free(Times *times) {
    VECTOR_FREE(&times->operations);
    map_free(&times->calls[0]);
    map_free(&times->calls[1]);
    arena_free(&times->arena);
}
