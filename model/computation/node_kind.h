// The name of one operation of a graph.
#pragma once

#include "model/graph/graph.h"

bool graph_node_is_pointwise(const GraphNode *node);
// "convolution_forward", or for a pointwise operation its mode: "relu_fwd".
const char *graph_node_kind(const GraphNode *node, Arena *arena);
