// Sorts the operations in which two sides differ by what probably makes them differ.
#pragma once

#include "analysis/diff/uses.h"

typedef enum {
    // For an operation that both sides run. The first cause that fits takes it.
    CAUSE_TF32,
    CAUSE_TENSOR_CORES,
    CAUSE_ALIGNMENT,
    CAUSE_ONE_AUTOTUNES,
    CAUSE_WORKSPACE,
    CAUSE_NON_DETERMINISM,
    CAUSE_BOTH_AUTOTUNE,
    CAUSE_OTHER_CHOICE,
    // These count in addition.
    CAUSE_REDUCED_PRECISION,
    CAUSE_FAILURE,
    CAUSE_SETTINGS,
    // For an operation that the other side runs in another form.
    CAUSE_PRECISION,
    CAUSE_LAYOUT,
    CAUSE_TRANSPOSED,
    CAUSE_BATCH_SIZE,
    CAUSE_NO_COUNTERPART, // the other side runs it in no form
    CAUSE_COUNT,
} Cause;

typedef struct {
    size_t operations;
    double work;                   // of those operations on the first side, if that has them
    const SideProblem *example[2]; // the one with the most work, on each side
} CauseTally;

typedef struct {
    // The second index is the side that has the feature, such as Tensor Cores or the larger
    // workspace. It is 0 for a cause that has no direction.
    CauseTally tallies[CAUSE_COUNT][2];
    double work[2];           // of all operations of each side
    size_t differing;         // operations that run differently or on one side only
    size_t non_deterministic; // of the operations that both sides run alike
    uint64_t largest_workspace[2];
} Causes;

Causes causes_of(const Side *a, const Side *b);

// The work of all calls of the problem on its side.
double side_problem_work(const SideProblem *entry);
// The first operand whose type, or else whose layout, differs between two forms of an operation.
size_t first_retyped_operand(const Problem *a, const Problem *b);
size_t first_rearranged_operand(const Problem *a, const Problem *b);
