#include "analysis/diff/causes.h"

#include "analysis/diff/forms.h"

double side_problem_work(const SideProblem *entry) {
    return entry->problem->work * (double)side_problem_calls(entry);
}

static void tally(Causes *causes, Cause cause, size_t side, const SideProblem *a,
                  const SideProblem *b) {
    CauseTally *found = &causes->tallies[cause][side];
    if (found->operations++ == 0 || a->problem->work > found->example[0]->problem->work) {
        found->example[0] = a;
        found->example[1] = b;
    }
    found->work += side_problem_work(a);
}

static bool is_float(const Problem *problem) {
    const DataType *type = problem->operand_count > 0 ? problem->operands[0].shape.type : NULL;
    return type != NULL && type->id == API_DATA_FLOAT;
}

static bool is_non_deterministic(const Choice *choice) {
    return choice->nondeterministic || choice->sums_atomically;
}

// The legacy API autotunes in a search, whose trials are no calls of the program.
static bool is_tuned(const SideProblem *entry) {
    return entry->tuned || (entry->side->has_searched && entry->problem->multiplies);
}

// Whether the side's choice takes more workspace than any choice of the other side.
static bool exceeds_other(const Causes *causes, const Choice *const choices[2], size_t side) {
    return choices[0]->has_workspace && choices[1]->has_workspace &&
           choices[side]->workspace > causes->largest_workspace[1 - side];
}

// Sets `side` to the one that has the feature.
static Cause cause_of_choices(const Causes *causes, const SideProblem *a, const SideProblem *b,
                              size_t *side) {
    const Choice *const choices[] = {a->last_used->choice, b->last_used->choice};
    if (choices[0]->tensor_cores != TENSOR_CORES_UNKNOWN &&
        choices[1]->tensor_cores != TENSOR_CORES_UNKNOWN &&
        choices[0]->tensor_cores != choices[1]->tensor_cores) {
        *side = choices[1]->tensor_cores == TENSOR_CORES_YES;
        return is_float(a->problem) ? CAUSE_TF32 : CAUSE_TENSOR_CORES;
    }
    if (is_tuned(a) != is_tuned(b)) {
        *side = is_tuned(b);
        return CAUSE_ONE_AUTOTUNES;
    }
    if (exceeds_other(causes, choices, 0) || exceeds_other(causes, choices, 1)) {
        *side = exceeds_other(causes, choices, 1);
        return CAUSE_WORKSPACE;
    }
    if (!is_tuned(a) && choices[0]->nondeterministic != choices[1]->nondeterministic) {
        *side = choices[1]->nondeterministic;
        return CAUSE_NON_DETERMINISM;
    }
    return is_tuned(a) ? CAUSE_BOTH_AUTOTUNE : CAUSE_OTHER_CHOICE;
}

static void add_shared(Causes *causes, const SideProblem *a, const SideProblem *b) {
    Aspects aspects = aspects_of_use(a, b);
    causes->differing += aspects != 0;
    if ((aspects & ASPECT_OUTCOME) != 0 && (a->failure == NULL || b->failure == NULL)) {
        tally(causes, CAUSE_FAILURE, a->failure == NULL, a, b);
    }
    if ((aspects & ASPECT_PARAMETERS) != 0) {
        tally(causes, CAUSE_SETTINGS, 0, a, b);
    }
    if (a->last_used == NULL || b->last_used == NULL) {
        return;
    }
    const Choice *one = a->last_used->choice;
    const Choice *other = b->last_used->choice;
    causes->non_deterministic += aspects == 0 && is_non_deterministic(one);
    bool choices_differ = aspects_of_used_choices(a, b) != 0;
    size_t side = 0;
    Cause cause = choices_differ ? cause_of_choices(causes, a, b, &side) : CAUSE_COUNT;
    if ((aspects & ASPECT_ALIGNMENT) != 0 && cause > CAUSE_ALIGNMENT) {
        tally(causes, CAUSE_ALIGNMENT, 0, a, b);
    } else if (choices_differ) {
        tally(causes, cause, side, a, b);
    }
    // Autotuning may be the reason why one side has no Tensor Cores.
    if (cause < CAUSE_ONE_AUTOTUNES && is_tuned(a) != is_tuned(b)) {
        tally(causes, CAUSE_ONE_AUTOTUNES, is_tuned(b), a, b);
    }
    if (choices_differ && one->tensor_cores != TENSOR_CORES_UNKNOWN &&
        one->tensor_cores == other->tensor_cores && one->has_engine && other->has_engine &&
        one->reduces_precision != other->reduces_precision) {
        tally(causes, CAUSE_REDUCED_PRECISION, other->reduces_precision, a, b);
    }
}

size_t first_retyped_operand(const Problem *a, const Problem *b) {
    size_t i = 0;
    for (; i < a->operand_count; i++) {
        const DataType *one = a->operands[i].shape.type;
        const DataType *other = b->operands[i].shape.type;
        if (one != NULL && other != NULL && one != other) {
            break;
        }
    }
    return i;
}

size_t first_rearranged_operand(const Problem *a, const Problem *b) {
    size_t i = 0;
    for (; i < a->operand_count; i++) {
        const char *one = tensor_layout(&a->operands[i].shape);
        const char *other = tensor_layout(&b->operands[i].shape);
        if (one != NULL && other != NULL && strcmp(one, other) != 0) {
            break;
        }
    }
    return i;
}

static bool batches_differ(const Problem *a, const Problem *b) {
    return a->operand_count > 0 && a->operands[0].shape.dims.count > 0 &&
           b->operands[0].shape.dims.count > 0 &&
           a->operands[0].shape.dims.items[0] != b->operands[0].shape.dims.items[0];
}

static void add_other_form(Causes *causes, const SideProblem *a, const SideProblem *b,
                           Likeness likeness) {
    const Problem *one = a->problem;
    const Problem *other = b->problem;
    bool is_retyped = first_retyped_operand(one, other) < one->operand_count;
    bool is_rearranged = first_rearranged_operand(one, other) < one->operand_count;
    if (is_retyped) {
        tally(causes, CAUSE_PRECISION, 0, a, b);
    }
    if (is_rearranged) {
        tally(causes, CAUSE_LAYOUT, 0, a, b);
    }
    if (likeness == SAME_BUT_FOR_AXES) {
        tally(causes, CAUSE_TRANSPOSED, 0, a, b);
    } else if (likeness == SAME_BUT_FOR_BATCH && batches_differ(one, other)) {
        tally(causes, CAUSE_BATCH_SIZE, 0, a, b);
    } else if (!is_retyped && one->computes_in_half != other->computes_in_half) {
        tally(causes, CAUSE_REDUCED_PRECISION, other->computes_in_half, a, b);
    } else if (!is_retyped && !is_rearranged) {
        tally(causes, CAUSE_SETTINGS, 0, a, b);
    }
}

// Pairs of operations are counted from the first side.
static void add_side(Causes *causes, const Side *const sides[2], size_t index) {
    Map forms = forms_of(sides[1 - index], sides[index]);
    for (size_t i = 0; i < sides[index]->problems.count; i++) {
        const SideProblem *entry = side_problem_at(sides[index], i);
        const SideProblem *match = side_problem(sides[1 - index], entry->problem);
        Likeness likeness = SAME_SIZES;
        const SideProblem *form =
            match == NULL ? forms_find(&forms, entry->problem, &likeness) : NULL;
        causes->work[index] += side_problem_work(entry);
        causes->differing += match == NULL;
        if (match == NULL && form == NULL) {
            tally(causes, CAUSE_NO_COUNTERPART, index, entry, entry);
        } else if (index == 0 && match != NULL) {
            add_shared(causes, entry, match);
        } else if (index == 0) {
            add_other_form(causes, entry, form, likeness);
        }
    }
    map_free(&forms);
}

static uint64_t largest_workspace(const Side *side) {
    uint64_t largest = 0;
    for (size_t i = 0; i < side->problems.count; i++) {
        for (const UsedChoice *used = side_problem_at(side, i)->used; used != NULL;
             used = used->next) {
            largest = used->choice->workspace > largest ? used->choice->workspace : largest;
        }
    }
    return largest;
}

Causes causes_of(const Side *a, const Side *b) {
    Causes causes = {.largest_workspace = {largest_workspace(a), largest_workspace(b)}};
    const Side *const sides[] = {a, b};
    add_side(&causes, sides, 0);
    add_side(&causes, sides, 1);
    return causes;
}
