// Groups the operations in use that differ only in their sizes, as those of a language model do
// whose sequence grows with each token.
#pragma once

#include "analysis/summary/usage.h"

enum { MOST_SIZE_RANGES = 8, MOST_GROUP_CHOICES = 4 };

typedef struct {
    const char *name;    // "batch_size", "key_length", "height"
    const char *operand; // NULL unless the size is that of another operand than the first
    int64_t least, most;
} SizeRange;

typedef struct {
    const OperationUse *first;
    uint64_t operations, calls;
    uint64_t sizes; // fewer than the operations if a size ran with several choices
    SizeRange ranges[MOST_SIZE_RANGES]; // of the sizes that vary
    size_t range_count;
    const Choice *choices[MOST_GROUP_CHOICES]; // one for each algorithm or engine
    size_t choice_count;
    bool has_further_choices;
} SizeGroup;

// Zeroed, it has no groups.
typedef struct {
    VECTOR(const SizeGroup *) list; // in order of first call
    Map by_key;
    Arena arena;
} SizeGroups;

// Call this after usage_finish.
SizeGroups size_groups_of(const Usage *usage);
// NULL if the operation is in no group.
const SizeGroup *size_groups_find(const SizeGroups *groups, const OperationUse *use);
void size_groups_free(SizeGroups *groups);
