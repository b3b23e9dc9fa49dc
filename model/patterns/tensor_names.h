// Plain names for the tensors of a graph: Q and K in attention, x, w and bias in a convolution.
#pragma once

#include "model/patterns/attention.h"
#include "model/patterns/wiring.h"

// One name for each of the graph's tensors, in the same order; NULL where no name is unambiguous.
// No two are the same, and each is a C identifier. `attention` is the graph's, or NULL.
const char *const *tensor_names_of(const Wiring *wiring, const Attention *attention, Arena *arena);

// "tensor 3 (Q)", or "tensor 3" if it has no name. This recognises the graph again, so use it only
// for an occasional message.
const char *tensor_label(const Graph *graph, const GraphTensor *tensor, Arena *arena);
