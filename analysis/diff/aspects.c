#include "analysis/diff/aspects.h"

const char *aspect_name(Aspect aspect) {
    static const char *const names[] = {
        "outcome", "algorithm",  "engine",     "knobs",      "math_type", "workspace", "type",
        "layout",  "batch_size", "dimensions", "parameters", "alignment", "pairing",   "order"};
    return names[__builtin_ctz(aspect)];
}

static bool both_differ(const char *a, const char *b) {
    return a != NULL && b != NULL && strcmp(a, b) != 0;
}

Aspects aspects_of_choices(const Choice *a, const Choice *b) {
    Aspects aspects = both_differ(a->algorithm, b->algorithm) ? ASPECT_ALGORITHM : 0;
    bool both_have_engines = a->has_engine && b->has_engine;
    // The math type steers the choice of an engine, so another engine already stands for it.
    if (both_have_engines && a->engine != b->engine) {
        aspects |= ASPECT_ENGINE;
    } else if (both_have_engines && a->knobs_key != b->knobs_key) {
        aspects |= ASPECT_KNOBS;
    } else if (both_differ(a->math_type, b->math_type)) {
        aspects |= ASPECT_MATH_TYPE;
    }
    bool workspace = a->has_workspace && b->has_workspace && a->workspace != b->workspace;
    return aspects | (workspace ? ASPECT_WORKSPACE : 0);
}

// Compares each choice of `a` with the most similar choice of `b`, and returns all aspects that
// differ.
static Aspects unmatched_choices(const SideProblem *a, const SideProblem *b) {
    Aspects all = 0;
    for (const UsedChoice *one = a->used; one != NULL; one = one->next) {
        Aspects least = 0;
        for (const UsedChoice *other = b->used; other != NULL && (other == b->used || least != 0);
             other = other->next) {
            Aspects aspects = aspects_of_choices(one->choice, other->choice);
            if (other == b->used || __builtin_popcount(aspects) < __builtin_popcount(least)) {
                least = aspects;
            }
        }
        all |= least;
    }
    return all;
}

// cuDNN 9 splits some statuses, such as BAD_PARAM, into several. A status of an older version
// matches all that it was split into.
static bool statuses_are_alike(const Failure *a, const Failure *b) {
    enum { SPLIT_STATUSES = 90000 };
    bool a_is_old = a->place.thread->process->version < SPLIT_STATUSES;
    bool b_is_old = b->place.thread->process->version < SPLIT_STATUSES;
    return a_is_old == b_is_old ? strcmp(a->status, b->status) == 0
           : a_is_old           ? slice_starts_with(slice_of(b->status), a->status)
                                : slice_starts_with(slice_of(a->status), b->status);
}

static bool failures_are_alike(const Failure *a, const Failure *b) {
    if (a == NULL || b == NULL) {
        return a == b;
    }
    bool both_compute = a->operation != NULL && b->operation != NULL;
    return statuses_are_alike(a, b) &&
           (both_compute || function_is(a->place.function, b->place.function->name));
}

// A plain log shows no fault or missing return as such, and may lack the status of a call.
static bool may_be_unseen(const Failure *failure, const Failure *other, bool other_has_recorder) {
    return failure != NULL && failure->needs_recorder && !other_has_recorder &&
           (other == NULL || failure->kind != FAILURE_STATUS);
}

bool outcomes_are_alike(const Failure *a, const Side *a_side, const Failure *b,
                        const Side *b_side) {
    return may_be_unseen(a, b, b_side->has_recorder) || may_be_unseen(b, a, a_side->has_recorder) ||
           failures_are_alike(a, b);
}

bool other_failures_are_alike(const Side *a, const Side *b) {
    return outcomes_are_alike(a->other_failure, a, b->other_failure, b);
}

Aspects aspects_of_used_choices(const SideProblem *a, const SideProblem *b) {
    return unmatched_choices(a, b) | unmatched_choices(b, a);
}

bool choices_are_comparable(const SideProblem *a, const SideProblem *b) {
    if (a->used == NULL || b->used == NULL) {
        return true;
    }
    const Choice *one = a->used->choice;
    const Choice *other = b->used->choice;
    return (one->has_engine && other->has_engine) ||
           (one->algorithm != NULL && other->algorithm != NULL) ||
           (!one->has_engine && !other->has_engine && one->algorithm == other->algorithm);
}

// Strides follow the dimensions, so under other dimensions only the layout's name can be compared.
static bool layouts_differ(const Tensor *a, const Tensor *b) {
    Tensor retyped = {a->type, b->dims, b->strides};
    return integers_same(a->dims, b->dims) ? tensor_hash(0, a) != tensor_hash(0, &retyped)
                                           : both_differ(tensor_layout(a), tensor_layout(b));
}

bool problem_distance(const Problem *a, const Problem *b, unsigned *distance, Aspects *aspects) {
    // A user's setting can change the type, layout or batch size of a layer. Other dimensions
    // suggest another layer, so they weigh more.
    enum { OTHER_DIMENSION = 4, OTHER_PARAMETERS = 3 };
    if (a->operand_count != b->operand_count || strcmp(a->kind, b->kind) != 0) {
        return false;
    }
    *distance = 0;
    *aspects = 0;
    for (size_t i = 0; i < a->operand_count; i++) {
        const Tensor *one = &a->operands[i].shape;
        const Tensor *other = &b->operands[i].shape;
        *aspects |= (one->type != other->type ? ASPECT_TYPE : 0) |
                    (layouts_differ(one, other) ? ASPECT_LAYOUT : 0);
        for (size_t d = 0; d < one->dims.count || d < other->dims.count; d++) {
            if (d >= one->dims.count || d >= other->dims.count ||
                one->dims.items[d] != other->dims.items[d]) {
                bool is_batch = d == 0 && !a->operands[i].is_filter;
                *aspects |= is_batch ? ASPECT_BATCH_SIZE : ASPECT_DIMENSIONS;
                *distance += is_batch ? 0 : OTHER_DIMENSION;
            }
        }
    }
    // Whatever does not show in the operands, such as the layout of an RNN, counts as a parameter.
    if (*aspects == 0 || a->settings_key != b->settings_key) {
        *aspects |= ASPECT_PARAMETERS;
        *distance += OTHER_PARAMETERS;
    }
    *distance += (unsigned)__builtin_popcount(*aspects);
    return true;
}
