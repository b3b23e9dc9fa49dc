// The graph that runs when a variant pack overrides the shapes of its tensors.
#pragma once

#include "model/calls/recorded.h"
#include "model/graph/graph.h"

// A copy of the graph with the overriding shapes. A variant pack names only real tensors, so each
// virtual tensor follows the tensors that share an operation and a size with it.
const Graph *graph_with_overrides(const Graph *declared, const ShapeOverride *overrides,
                                  size_t count, Arena *arena);
