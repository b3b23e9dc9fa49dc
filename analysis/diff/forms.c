#include "analysis/diff/forms.h"

static uint64_t likeness_key(const Problem *problem, Likeness likeness) {
    enum { FIRST_SPATIAL = 2 };
    uint64_t axes[TENSOR_RANK_LIMIT] = {0};
    for (size_t i = 0; i < problem->operand_count; i++) {
        const Operand *operand = &problem->operands[i];
        for (size_t d = 0; d < operand->shape.dims.count && d < COUNT_OF(axes); d++) {
            bool is_left_out = likeness == SAME_BUT_FOR_BATCH && d == 0 && !operand->is_filter;
            axes[d] =
                hash_number(axes[d], is_left_out ? 0 : (uint64_t)operand->shape.dims.items[d]);
        }
    }
    bool may_permute =
        likeness == SAME_BUT_FOR_AXES && strstr(problem->kind, "convolution") != NULL;
    uint64_t key =
        hash_slice(likeness + LIKENESSES * problem->operand_count, slice_of(problem->kind));
    for (size_t d = 0; d < COUNT_OF(axes) && axes[d] != 0; d++) {
        key += hash_number(may_permute && d > FIRST_SPATIAL ? FIRST_SPATIAL : d, axes[d]);
    }
    return likeness == SAME_SIZES_AND_SETTINGS ? hash_number(key, problem->settings_key) : key;
}

Map forms_of(const Side *side, const Side *other) {
    enum { MOST_KEYS = 200000 };
    Map forms = {0};
    for (size_t i = 0; i < side->problems.count && forms.count < MOST_KEYS; i++) {
        const SideProblem *entry = side_problem_at(side, i);
        for (Likeness likeness = 0;
             likeness < LIKENESSES && side_problem(other, entry->problem) == NULL; likeness++) {
            map_put(&forms, likeness_key(entry->problem, likeness), (void *)entry);
        }
    }
    return forms;
}

const SideProblem *forms_find(const Map *forms, const Problem *problem, Likeness *likeness) {
    for (*likeness = 0; *likeness < LIKENESSES; ++*likeness) {
        const SideProblem *form = map_get(forms, likeness_key(problem, *likeness));
        if (form != NULL && form->problem->operand_count == problem->operand_count) {
            return form;
        }
    }
    return NULL;
}
