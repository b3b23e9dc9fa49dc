// What stays the same when one layer of a network runs on inputs of other sizes.
#pragma once

#include "model/computation/problem.h"

// A hash of the sizes that belong to the layer itself: its filters, heads or channels.
uint64_t problem_own_sizes_key(const Problem *problem);
// The same for one layer at any batch size, image size or sequence length.
uint64_t problem_layer_key(const Problem *problem);
