// What the checks found in one call on one data set.
#pragma once

#include "replay/protocol/attempt.h"

// Counts of output elements. RefComparison in kernels/reference/comparison.h explains them.
typedef struct {
    uint64_t elements, compared, undefined, unbounded, vague;
} ElementCounts;

typedef struct {
    char data[DATA_NAME_SIZE]; // empty unless it is one of the stress data sets
    ElementCounts counts;      // all 0 without a reference
    double ratio;              // the largest of an error to its bound
    double seconds;            // that the reference took
    char fault[512];           // empty if the call passed
} CheckRecord;

// The elements that lie outside the tiles that were evaluated.
static inline uint64_t elements_left_out(const ElementCounts *counts) {
    return counts->elements - counts->compared - counts->undefined - counts->unbounded;
}

static inline void element_counts_add(ElementCounts *total, const ElementCounts *part) {
    total->elements += part->elements;
    total->compared += part->compared;
    total->undefined += part->undefined;
    total->unbounded += part->unbounded;
    total->vague += part->vague;
}
