// A backward call reads results of its forward call, such as attention's O and stats. Random
// numbers in their place are data that no program could have. A forward program computes those
// results from the backward call's other inputs, for ref_store to write them.
#pragma once

#include "replay/reference/builder.h"

// Gives NULL and leaves the error alone if the call reads no such result. Gives NULL and the reason
// if they cannot be computed. The program's outputs may overlap its inputs, so it has to read from
// a copy of the buffers.
const Reference *forward_of_call(const Computation *computation, const Recipe *recipe, Arena *arena,
                                 Error *error);
