// The fields in which two problems differ, or two uses of one problem.
#pragma once

#include "analysis/diff/side.h"

enum { MOST_NAMED_FIELDS = 8 };

typedef struct {
    const char *name;
    const char *values[2]; // NULL on a side that lacks the field
    uint32_t order;
} FieldDifference;

// Zeroed, it says that nothing differs.
typedef struct {
    FieldDifference named[MOST_NAMED_FIELDS]; // the most telling
    size_t named_count;
    size_t count;
    bool in_alignment, in_parameters;
    bool is_undecided; // they may differ in fields that were not kept
} FieldDifferences;

// Of two different problems. It is empty if the store had no room for their fields.
FieldDifferences differences_of_problems(const SideProblem *a, const SideProblem *b);
// Of the conditions under which two sides ran the same problem.
FieldDifferences differences_of_conditions(const SideProblem *a, const SideProblem *b);
// Of the conditions of two variants of one problem.
FieldDifferences differences_of_variants(const Variant *a, const Variant *b);
