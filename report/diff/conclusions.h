// What the differences between logs add up to, in a few sentences. docs/differences.md lists the
// rules.
#pragma once

#include "analysis/diff/comparison.h"

typedef struct {
    const char *rule, *message;
    const Side *sides[2];
    size_t operations; // that it is about; 0 if it is about the logs as a whole
    double weight;     // the share of the first side's work that those do, or more to come first
} Conclusion;

typedef struct {
    VECTOR(Conclusion) list; // for each group against the first, the weightiest first
    Arena arena;
} Conclusions;

// Gives what the messages call a group.
typedef const char *GroupNamer(const Comparison *comparison, size_t group, Arena *arena);

Conclusions conclusions_of(const Comparison *comparison, GroupNamer *name_of);
void conclusions_free(Conclusions *conclusions);
