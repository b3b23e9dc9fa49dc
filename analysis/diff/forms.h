// Finds the operation that another side runs in place of a given one, such as the same convolution
// in another precision.
#pragma once

#include "analysis/diff/side.h"

// What two forms of an operation have in common, apart from types and layouts. The closest is
// first.
typedef enum {
    SAME_SIZES_AND_SETTINGS,
    SAME_SIZES,
    SAME_BUT_FOR_AXES,
    SAME_BUT_FOR_BATCH,
    LIKENESSES
} Likeness;

// Indexes the operations that `side` runs and `other` does not. Free the result with map_free.
Map forms_of(const Side *side, const Side *other);
// The most alike of the forms, or NULL.
const SideProblem *forms_find(const Map *forms, const Problem *problem, Likeness *likeness);
