// Which operation of a graph makes each tensor, and which operations read it.
#pragma once

#include "base/map.h"
#include "model/graph/graph.h"

typedef struct Wire Wire;

typedef struct Reader {
    const GraphNode *node;
    struct Reader *next;
} Reader;

// One tensor of the graph. A log may hold a graph with a cycle, so every walk needs a limit.
struct Wire {
    const GraphTensor *tensor;
    const GraphNode *maker; // NULL for an input of the graph
    Reader *readers;        // in the graph's order
    unsigned marks;         // see wiring_mark
};

typedef struct {
    const Graph *graph;
    Wire *wires; // one for each of the graph's tensors, in the same order
    Map by_uid;
    Arena arena;
} Wiring;

Wiring wiring_of(const Graph *graph);
void wiring_free(Wiring *wiring);

// NULL if the graph has no such tensor.
Wire *wiring_find(const Wiring *wiring, int64_t uid);
// The tensor in an attribute of the node. NULL if it has none, or if the node is NULL.
Wire *wiring_at(const Wiring *wiring, const GraphNode *node, int attribute_id);
// The first tensor that the node reads, and the first that it writes; or NULL.
Wire *wiring_input(const Wiring *wiring, const GraphNode *node);
Wire *wiring_output(const Wiring *wiring, const GraphNode *node);
// The operand of a binary pointwise operation that is not `wire`, or NULL.
Wire *wiring_other_operand(const Wiring *wiring, const GraphNode *node, const Wire *wire);
// Goes back through the operations that only rearrange a tensor or convert its type.
Wire *wiring_before_views(const Wiring *wiring, Wire *wire);

// Sets `mark` on the tensor and on all that is computed from its values, up to the next product.
void wiring_mark(Wiring *wiring, Wire *wire, unsigned mark);

// All of these accept NULL.
bool node_is(const GraphNode *node, int descriptor_type);
bool node_has_flag(const GraphNode *node, unsigned flags);
// -1 for an operation that is not pointwise.
int64_t node_pointwise_mode(const GraphNode *node);
bool node_is_reduction(const GraphNode *node, int64_t reduction);
// Whether it only rearranges a tensor or converts its type.
bool node_is_view(const GraphNode *node);
// Whether a pointwise operation first multiplies an operand by an alpha other than 1.
bool node_has_factors(const GraphNode *node);
// Whether the caller provides the tensor.
bool wire_is_input(const Wire *wire);
// Whether it is an input with one element.
bool wire_is_scalar(const Wire *wire);
// A dimension, counted from the end if `axis` is negative. -1 if there is no such dimension.
int64_t wire_dimension(const Wire *wire, int axis);
