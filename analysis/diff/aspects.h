// The aspects in which two choices, outcomes or problems differ. A fact that one side did not log
// is not a difference.
#pragma once

#include "analysis/diff/side.h"

typedef enum {
    ASPECT_OUTCOME = 1 << 0,
    ASPECT_ALGORITHM = 1 << 1,
    ASPECT_ENGINE = 1 << 2,
    ASPECT_KNOBS = 1 << 3,
    ASPECT_MATH_TYPE = 1 << 4,
    ASPECT_WORKSPACE = 1 << 5,
    ASPECT_TYPE = 1 << 6,
    ASPECT_LAYOUT = 1 << 7,
    ASPECT_BATCH_SIZE = 1 << 8,
    ASPECT_DIMENSIONS = 1 << 9,
    ASPECT_PARAMETERS = 1 << 10,
    ASPECT_ALIGNMENT = 1 << 11,
    ASPECT_PAIRING = 1 << 12, // the same choices and conditions, but in other combinations
    ASPECT_ORDER = 1 << 13,   // the same combinations, but at other calls
    ASPECT_LAST = ASPECT_ORDER,
} Aspect;

typedef unsigned Aspects;

// "math_type"
const char *aspect_name(Aspect aspect);

Aspects aspects_of_choices(const Choice *a, const Choice *b);
// Of the choices that two sides used for one problem, in whatever order.
Aspects aspects_of_used_choices(const SideProblem *a, const SideProblem *b);
// False where one side logged only an algorithm and the other only an engine.
bool choices_are_comparable(const SideProblem *a, const SideProblem *b);
// Either failure may be NULL. One that the other side could not have seen is no difference.
bool outcomes_are_alike(const Failure *a, const Side *a_side, const Failure *b, const Side *b_side);
// Compares the failures that belong to no problem.
bool other_failures_are_alike(const Side *a, const Side *b);

// How far apart two different problems are. False if they are not of one kind.
bool problem_distance(const Problem *a, const Problem *b, unsigned *distance, Aspects *aspects);
