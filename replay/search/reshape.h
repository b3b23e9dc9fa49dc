// Gives a call other sizes.
#pragma once

#include "replay/search/shapes.h"

// The values of the call that `shapes` was read from, with the present sizes. They live in the
// arena, and point into the call and the shapes. `addresses` are those that call_hash gave for it.
const GivenValues *reshape_values(const Shapes *shapes, const AddressList *addresses, Arena *arena);
