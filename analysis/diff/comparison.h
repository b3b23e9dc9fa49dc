// Compares what the sides compute, and not the text of their logs.
#pragma once

#include "analysis/diff/divergence.h"
#include "analysis/diff/machine.h"
#include "analysis/diff/recorder_notes.h"
#include "analysis/diff/times.h"
#include "analysis/diff/uses.h"

typedef struct {
    VECTOR(size_t) members; // indices of sides that are equal
    const Side *side;       // the first, which speaks for them
    Divergence divergence;  // from the first group
    ValueComparison values; // likewise
} Group;

typedef struct {
    const Problem *problem;
    Aspects aspects;
    const Side *sides[2]; // the first two whose conditions or their arrangement differ, or NULL
    double work;          // on the first side that has it
} Change;

// A problem that some side lacks.
typedef struct {
    const SideProblem *entry;
    const Side *side, *lacking; // the first that has it, and the first that does not
    const SideProblem *nearest; // in `lacking`, or NULL
    Aspects aspects;            // in which that differs
    double work;
} Exclusive;

typedef struct {
    const Sides *sides;
    Machine *machines; // one for each side
    bool fact_differs[FACT_COUNT];
    VECTOR(Group) groups; // the largest first
    const Side *odd_one_out;
    bool other_failures_differ;
    VECTOR(Change) changed;
    VECTOR(Exclusive) only_in;
    size_t shared_problems; // that every side has
    bool is_cut_short;      // by a limit or an unread file, so one group's sides may differ
    DiffNotes notes;        // how far the result holds
    const Times *times;     // with --bench; else NULL
    Arena arena;
} Comparison;

Comparison comparison_of(const Sides *sides);
void comparison_free(Comparison *comparison);

// For a change that has its `sides`.
static inline UseDifference change_difference(const Change *change) {
    return difference_of_uses(side_problem(change->sides[0], change->problem),
                              side_problem(change->sides[1], change->problem));
}

static inline bool comparison_differs(const Comparison *comparison) {
    return comparison->groups.count > 1;
}
