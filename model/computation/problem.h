// Builds the Problem of a call. For model/computation/operation.c.
#pragma once

#include "model/computation/operation.h"

Problem problem_of_arguments(const Function *function, const Field *arguments, Arena *arena);
Problem problem_of_graph(const Graph *graph, Arena *arena);
// "convolution_forward", or for a pointwise operation its mode: "relu_fwd".
const char *graph_node_kind(const GraphNode *node, Arena *arena);
