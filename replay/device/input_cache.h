// Filling a small call's inputs takes as long as the call. So a small call that leaves its inputs
// alone gets a place of its own, where its next repeat finds them filled.
#pragma once

#include "replay/plan/layout.h"

// Zeroed, it is empty.
typedef struct {
    char *allocation;
    uint64_t used;
    Map places;
} InputCache;

// The block for a call whose buffers are laid out in `bytes`, or NULL if it gets none here.
char *input_cache_place(InputCache *cache, const Recipe *recipe, const Placements *placements,
                        uint64_t bytes, bool *is_filled);
