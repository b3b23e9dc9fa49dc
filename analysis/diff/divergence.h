// Where two sides stop doing the same.
#pragma once

#include "analysis/diff/side.h"

// What each side did there; NULL for one whose thread brought nothing new from there on.
typedef struct {
    const Side *sides[2];
    const Appearance *next[2];
    bool found;
    bool reordered; // some thread has the same problems on both sides, in another order
} Divergence;

Divergence divergence_of(const Side *a, const Side *b);
