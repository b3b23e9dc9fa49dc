// Compares how two sides ran one problem: the outcome, the choices and conditions, how those are
// paired, and the order in which they come.
#pragma once

#include "analysis/diff/aspects.h"
#include "analysis/diff/field_differences.h"

typedef struct {
    Aspects aspects;
    FieldDifferences fields;
    // The rest is set with ASPECT_PAIRING or ASPECT_ORDER. `fields` then compares these variants.
    const Variant *variants[2];
    size_t unmatched;    // for the pairing: which of the two is missing on the other side
    uint64_t repetition; // for the order: the first call of the problem that differs, from 1
} UseDifference;

UseDifference difference_of_uses(const SideProblem *a, const SideProblem *b);

static inline Aspects aspects_of_use(const SideProblem *a, const SideProblem *b) {
    return difference_of_uses(a, b).aspects;
}
