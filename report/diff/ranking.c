#include "report/diff/ranking.h"

#include <math.h>

// The context holds a weight for each index.
static int heaviest_first(const void *one, const void *other, void *context) {
    const double *weights = context;
    size_t a = *(const size_t *)one;
    size_t b = *(const size_t *)other;
    int by_weight = (weights[a] < weights[b]) - (weights[a] > weights[b]);
    return by_weight != 0 ? by_weight : (a > b) - (a < b);
}

// Frees the weights.
static size_t *ranked(double *weights, size_t count) {
    size_t *order = memory_zeroed(count + 1, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        order[i] = i;
    }
    qsort_r(order, count, sizeof *order, heaviest_first, weights);
    free(weights);
    return order;
}

size_t *changes_ranked(const Comparison *comparison) {
    double *weights = memory_zeroed(comparison->changed.count + 1, sizeof *weights);
    for (size_t i = 0; i < comparison->changed.count; i++) {
        const Change *change = &comparison->changed.items[i];
        weights[i] = change->aspects & ASPECT_OUTCOME ? INFINITY : change->work;
    }
    return ranked(weights, comparison->changed.count);
}

size_t *exclusives_ranked(const Comparison *comparison) {
    double *weights = memory_zeroed(comparison->only_in.count + 1, sizeof *weights);
    for (size_t i = 0; i < comparison->only_in.count; i++) {
        const Exclusive *exclusive = &comparison->only_in.items[i];
        paged_memory_note_use(exclusive->side->arena.overflow);
        weights[i] = exclusive->entry->failure != NULL ? INFINITY : exclusive->work;
    }
    return ranked(weights, comparison->only_in.count);
}
