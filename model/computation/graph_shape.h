// Tells whether two graphs compute the same.
#pragma once

#include "model/graph/graph.h"

// Neither uids nor the order of the operations count.
uint64_t graph_shape_hash(const Graph *graph, Arena *arena);
