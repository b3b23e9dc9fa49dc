// Filling the inputs of a small call takes as long as the call itself. So a small call that does
// not change its inputs gets a block of its own, and the inputs are still there when it is
// repeated.
#pragma once

#include "replay/plan/layout.h"

// Zeroed, it is empty.
typedef struct {
    char *allocation;
    uint64_t used;
    Map places;
} InputCache;

// Returns the block for a call whose buffers take `bytes`, or NULL if the call is not cached.
char *input_cache_place(InputCache *cache, const Recipe *recipe, const Placements *placements,
                        uint64_t bytes, bool *is_filled);
