// Reads the graph of a call: from its JSON record if it has a whole one, else from its text tree.
#pragma once

#include "model/calls/call.h"
#include "model/graph/graph_tree.h"

// `tree` is the block of the operation graph, and `engine` is the block round it, or NULL.
// Everything is allocated in the arena, and nothing points into the call. On failure
// `graph->engine` may still be known.
bool graph_read_from(const Call *call, const Field *tree, const Field *engine, Arena *arena,
                     Graph *graph, Error *error);

// Whether an operation of the tree and one of the JSON have the same kind and the same tensors.
bool graph_nodes_correspond(const GraphNode *a, const GraphNode *b);
