// The buffers of one call in device memory, by their index in its recipe.
#pragma once

#include "replay/plan/plan.h"

typedef struct {
    const Step *step;
    const Recipe *recipe;
    Placements placements;
    VECTOR(void *) pointers;
    VECTOR(uint64_t) sizes;
    void *stream;
    char *block;    // the memory that they lie in
    uint64_t bytes; // the size of the block
    bool is_filled; // the block is in the input cache, and already holds the call's inputs
} PlacedBuffers;

// Starts another call, with the logged placements and no memory yet.
void placed_buffers_reset(PlacedBuffers *buffers, const Step *step, const Recipe *recipe,
                          const uint64_t *addresses);
