// Works out the shape of a result that the program left to cudnn-frontend, as the frontend does.
#pragma once

#include "model/graph/graph.h"

// Fills in the dimensions and strides that the node's result lacks, where its inputs tell them.
// A scalar input gets the rank of the result.
void frontend_infer_shape(const Graph *graph, const GraphNode *node, GraphTensor *result,
                          Arena *arena);
