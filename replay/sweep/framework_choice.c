#include "replay/sweep/framework_choice.h"

// Alignment alone can give one convolution two engines.
enum { FEWEST_AUTOTUNED = 3 };

enum {
    NOTE_TENSOR_CORES = 1 << API_NUMERICAL_NOTE_TENSOR_CORE,
    NOTE_NONDETERMINISTIC = 1 << API_NUMERICAL_NOTE_NONDETERMINISTIC,
    NOTE_DOWN_CONVERTS = 1 << API_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS,
};

static const Operation *operation_of(const SweptConvolution *convolution) {
    return convolution->sweep.trials[0].recipe->operation;
}

static const Measured *logged_choice(const Sweep *sweep) {
    const Measurement *first = &sweep->trials[0].measurement;
    return first->is_logged && first->outcome != ATTEMPT_REFUSED &&
                   first->outcome != ATTEMPT_NOT_MADE
               ? &sweep->trials[0]
               : NULL;
}

static bool failed_in_replay(const Results *results, const CallPlace *place) {
    for (size_t i = 0; i < results->results.count; i++) {
        const Result *result = &results->results.items[i];
        if (result->outcome != OUTCOME_SKIPPED && place_key(&result->place) == place_key(place)) {
            return true;
        }
    }
    return false;
}

// A framework goes on to the next choice if cuDNN refuses a plan, or returns a failing status.
static bool is_offered(const Measurement *trial) {
    return trial->rank > 0 && trial->outcome != ATTEMPT_REFUSED && trial->outcome != ATTEMPT_STATUS;
}

// Only for floats do Tensor Cores mean TF32, which a program can forbid.
static uint64_t optional_notes(const SweptConvolution *convolution) {
    const Problem *problem = &operation_of(convolution)->problem;
    const DataType *type = problem->operand_count > 0 ? problem->operands[0].shape.type : NULL;
    return NOTE_NONDETERMINISTIC |
           (type != NULL && type->id == API_DATA_FLOAT ? NOTE_TENSOR_CORES : 0);
}

static uint64_t logged_notes(const SweptConvolution *convolution) {
    const Choice *choice = &operation_of(convolution)->choice;
    return (choice->tensor_cores == TENSOR_CORES_YES ? NOTE_TENSOR_CORES : 0) |
           (choice->nondeterministic ? NOTE_NONDETERMINISTIC : 0);
}

// The notes of the working choices that the heuristics prefer to the logged one.
static uint64_t notes_passed_over(const SweptConvolution *convolution) {
    uint32_t logged_rank = convolution->logged != NULL ? convolution->logged->measurement.rank : 0;
    uint64_t notes = 0;
    for (size_t i = 0; i < convolution->sweep.count; i++) {
        const Measurement *trial = &convolution->sweep.trials[i].measurement;
        if (is_offered(trial) && trial->rank < logged_rank &&
            (trial->notes & NOTE_DOWN_CONVERTS) == 0) {
            notes |= trial->notes;
        }
    }
    return notes;
}

// The log does not give the program's settings. TF32 or non-deterministic engines count as
// forbidden if the program passed over such an engine and never used one.
static void infer_settings(SweptConvolutions *all) {
    uint64_t used = 0;
    uint64_t passed_over = 0;
    for (const SweptConvolution *one = all->items; one < all->items + all->count; one++) {
        used |= logged_notes(one) & optional_notes(one);
        passed_over |= notes_passed_over(one) & optional_notes(one);
    }
    for (SweptConvolution *one = all->items; one < all->items + all->count; one++) {
        one->avoided_notes = NOTE_DOWN_CONVERTS | (passed_over & ~used & optional_notes(one));
        one->doubtful_notes = ~passed_over & ~used & optional_notes(one);
    }
}

// The engine that an autotuner has kept is the one that ran most often.
static void find_autotuning(SweptConvolutions *all) {
    typedef struct {
        size_t count;
        const SweptConvolution *kept;
    } Tries;
    Map by_problem = {0};
    Tries *tries = memory_zeroed(all->count, sizeof *tries);
    for (size_t i = 0; i < all->count; i++) {
        const SweptConvolution *one = &all->items[i];
        uint64_t key = operation_of(one)->problem.key;
        if (map_get(&by_problem, key) == NULL) {
            map_put(&by_problem, key, &tries[i]);
        }
        Tries *found = map_get(&by_problem, key);
        if (found->count++ == 0 ||
            one->sweep.trials[0].count > found->kept->sweep.trials[0].count) {
            found->kept = one;
        }
    }
    for (size_t i = 0; i < all->count; i++) {
        SweptConvolution *one = &all->items[i];
        const Tries *found = map_get(&by_problem, operation_of(one)->problem.key);
        one->is_autotuned = found->count >= FEWEST_AUTOTUNED;
        one->is_only_tried = one->is_autotuned && found->kept != one;
    }
    free(tries);
    map_free(&by_problem);
}

SweptConvolution *swept_convolution_of(const SweptConvolutions *all, const Operation *operation) {
    for (size_t i = 0; i < all->count; i++) {
        if (operation_of(&all->items[i]) == operation) {
            return &all->items[i];
        }
    }
    return NULL;
}

// An operation is swept again for each later call of it that failed in the log. It stands once,
// with the sweep of a call that failed if there is one.
SweptConvolutions swept_convolutions(const Results *results) {
    SweptConvolutions all = {0};
    Sweep sweep = {0};
    while (results_next_sweep(results, &sweep)) {
        const Measured *first = &sweep.trials[0];
        SweptConvolution added = {sweep, errata_tag(&first->recipe->backend), logged_choice(&sweep),
                                  .failed = first->failed_in_log ||
                                            failed_in_replay(results, &first->place)};
        SweptConvolution *same = swept_convolution_of(&all, first->recipe->operation);
        if (same != NULL && added.failed) {
            *same = added;
        } else if (same == NULL && added.tag.text[0] != '\0') {
            VECTOR_PUSH(&all, added);
        }
    }
    if (all.count > 0) {
        find_autotuning(&all);
        infer_settings(&all);
    }
    return all;
}

bool rules_block(const ErrataRules *rules, const SweptConvolution *convolution,
                 const Measured *choice, uint64_t version) {
    for (size_t i = 0; i < rules->count; i++) {
        if (errata_rule_blocks(&rules->items[i], &convolution->tag, choice->measurement.engine,
                               version)) {
            return true;
        }
    }
    return false;
}

static double order_of(const SweptConvolution *convolution, const Measurement *trial) {
    return !convolution->is_autotuned            ? trial->rank
           : trial->outcome == ATTEMPT_SUCCEEDED ? trial->seconds
                                                 : -1;
}

const Measured *framework_choice(const SweptConvolution *convolution, const ErrataRules *rules,
                                 uint64_t version, uint64_t also_avoided) {
    const Measured *chosen = NULL;
    for (size_t i = 0; i < convolution->sweep.count; i++) {
        const Measured *choice = &convolution->sweep.trials[i];
        const Measurement *trial = &choice->measurement;
        if (is_offered(trial) &&
            (trial->notes & (convolution->avoided_notes | also_avoided)) == 0 &&
            !rules_block(rules, convolution, choice, version) &&
            (chosen == NULL ||
             order_of(convolution, trial) < order_of(convolution, &chosen->measurement))) {
            chosen = choice;
        }
    }
    return chosen;
}
