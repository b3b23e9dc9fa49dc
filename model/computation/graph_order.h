// Numbers the operations and tensors of a graph by its wiring alone. Two graphs that differ only in
// their uids and in the order in which their operations were given are numbered alike.
#pragma once

#include "model/graph/graph.h"

typedef struct {
    const GraphNode **nodes; // every operation comes after those that make its inputs
    const GraphTensor **tensors;
    size_t node_count, tensor_count;
    Map links; // by uid
} GraphOrder;

GraphOrder graph_order_of(const Graph *graph, Arena *arena);
// The index of a tensor in the order's `tensors`.
size_t graph_order_index(const GraphOrder *order, int64_t uid);
void graph_order_free(GraphOrder *order);
