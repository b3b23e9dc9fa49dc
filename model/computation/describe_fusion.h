// Says in words which norm a graph computes, and what it fuses into its main operation.
#pragma once

#include "model/computation/description.h"

// "RMS norm, training". It adds nothing for a node that is no norm.
void describe_norm(Description *description, const Graph *graph, const GraphNode *node);
// "before it: scale + bias + ReLU, after it: amax". If `main` is NULL it lists all operations.
void describe_fusion(Description *description, const Graph *graph, const GraphNode *main);
