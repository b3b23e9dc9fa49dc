// Finds the first call at which two sides do something different.
#pragma once

#include "analysis/diff/side.h"

// The next new problem of each side at that point. It is NULL for a side whose thread ran no new
// problem after it.
typedef struct {
    const Side *sides[2];
    const Appearance *next[2];
    bool found;
    bool reordered; // some thread has the same problems on both sides, in another order
} Divergence;

Divergence divergence_of(const Side *a, const Side *b);
