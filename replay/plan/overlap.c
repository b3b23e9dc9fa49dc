#include "replay/plan/overlap.h"

// Whether writing one buffer spoils another. A call may work in place, unless a product reads the
// buffer, and tensors may lie in each other's gaps.
static bool spoils(const Recipe *recipe, const Placements *placements, size_t written,
                   size_t other) {
    const Placement *a = &placements->items[written];
    const Placement *b = &placements->items[other];
    const Buffer *one = &recipe->buffers[written];
    const Buffer *two = &recipe->buffers[other];
    if (!placements_overlap(a, b)) {
        return false;
    }
    if (a->offset == b->offset) {
        return a->bytes != b->bytes || two->role != ROLE_INPUT || two->is_factor;
    }
    return one->shape.type == NULL || buffer_is_dense(one) ||
           !integers_same(one->shape.strides, two->shape.strides);
}

const char *why_results_are_unjudged(const Recipe *recipe, const Placements *placements) {
    for (size_t i = 0; i < placements->count; i++) {
        Role role = recipe->buffers[i].role;
        for (size_t k = 0; (role == ROLE_OUTPUT || role == ROLE_UPDATE) && k < placements->count;
             k++) {
            if (k != i && spoils(recipe, placements, i, k)) {
                return "a result overlaps another of its buffers, as in the log";
            }
        }
    }
    return recipe->unsound_input;
}
