// Places the buffers of one call in a single block of device memory. Buffers that overlapped in
// the log overlap in the same way, and each keeps its address modulo an alignment.
#pragma once

#include "replay/plan/recipe.h"

enum { LAYOUT_ALIGNMENT = 4096 };

typedef struct {
    uint64_t address; // as logged; 0 if it was not
    uint64_t bytes;
    bool is_null;
    // Its size is not the logged one, so what it would overlap is not what it did overlap.
    bool apart;
    bool is_separated; // it is apart only so that the call can be checked
    uint64_t offset;   // the result
} Placement;

typedef VECTOR(Placement) Placements;

static inline bool placements_overlap(const Placement *a, const Placement *b) {
    return !a->is_null && !b->is_null && a->offset < b->offset + b->bytes &&
           b->offset < a->offset + a->bytes;
}

// One placement for each buffer of the recipe, as logged. If a graph is to be checked, tensors that
// shared an address may be apart.
void placements_of_call(const Recipe *recipe, const uint64_t *addresses, Placements *placements);

// Sets the offsets and gives the size of the block, with `guard` bytes round every run of buffers.
// False if 64 bits cannot count it.
bool layout_place_aligned(Placement *placements, size_t count, uint64_t alignment, uint64_t guard,
                          uint64_t *total);

static inline bool layout_place(Placement *placements, size_t count, uint64_t *total) {
    return layout_place_aligned(placements, count, LAYOUT_ALIGNMENT, 0, total);
}
