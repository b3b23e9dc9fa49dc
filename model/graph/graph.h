// The operation graph and engine that a graph API call runs.
#pragma once

#include "base/error.h"
#include "model/api/operations.h"
#include "model/calls/call.h"
#include "model/values/tensor.h"

enum { GRAPH_NODE_LIMIT = 512, GRAPH_TENSOR_LIMIT = 2048, GRAPH_KNOB_LIMIT = 64 };

typedef struct GraphTensor {
    int64_t uid;
    Tensor shape;
    int64_t alignment, vector_count, vector_dimension, reordering;
    bool is_virtual, by_value, has_value;
    double value;
    const struct GraphTensor *ragged_offsets;
} GraphTensor;

typedef struct {
    bool present;
    int64_t integer;
    double real;
    Integers integers; // for tensors, their uids
} GraphValue;

typedef struct {
    const char *logged_type;
    const ApiOperation *row;       // NULL if the tables do not know it
    GraphValue *values;            // one for each attribute of the row
    const char *unknown_attribute; // a JSON key that the row lacks, or NULL
} GraphNode;

typedef struct {
    const char *name;
    int64_t value;
} Knob;

typedef enum { TENSOR_CORES_UNKNOWN, TENSOR_CORES_NO, TENSOR_CORES_YES } TensorCores;

typedef struct {
    bool known;
    int64_t index;
    int64_t sm_count; // 0 for all
    Knob knobs[GRAPH_KNOB_LIMIT];
    size_t knob_count;
    TensorCores tensor_cores;
    bool nondeterministic;
} Engine;

typedef struct {
    GraphNode *nodes;
    size_t node_count;
    GraphTensor **tensors;
    size_t tensor_count;
    Engine engine;
    bool dynamic_shapes;
    bool from_json, json_values_wrong;
} Graph;

// Reads the graph of a call: from its JSON record if it has a whole one, else from its text tree.
// Everything is allocated in the arena. On failure `graph->engine` may still be known.
bool graph_read(const Call *call, Arena *arena, Graph *graph, Error *error);

// The same for a call that has the graph's tree elsewhere. `engine` is the block round it, or NULL.
bool graph_read_from(const Call *call, const Field *tree, const Field *engine, Arena *arena,
                     Graph *graph, Error *error);
// Makes a graph of one tensor or one operation.
bool graph_read_piece(const Field *descriptor, Arena *arena, Graph *graph, Error *error);

// Reads engine_id, knobs and notes from the children of `parent`.
void engine_read(const Field *parent, Arena *arena, Engine *engine);

GraphTensor *graph_tensor(const Graph *graph, int64_t uid);
// The node's value for an attribute id, or NULL if it has none.
const GraphValue *graph_value(const GraphNode *node, int attribute_id);
GraphValue graph_value_or_zero(const GraphNode *node, int attribute_id);
// The tensor in the node's attribute, or NULL.
const GraphTensor *graph_node_tensor(const Graph *graph, const GraphNode *node, int attribute_id);
// Whether the node also reads its output, as a convolution with a non-zero beta does.
bool graph_node_accumulates(const GraphNode *node);
// Whether the order of the graph's sums can change between runs, though its engine may not say so.
bool graph_sums_atomically(const Graph *graph);

// For the two readers.
bool graph_read_tree(const Field *operation_graph, Arena *arena, Graph *graph, Error *error);
bool graph_read_json(Slice json, Arena *arena, Graph *graph, Error *error);
GraphNode *graph_add_node(Graph *graph, Arena *arena, Slice logged_type, Error *error);
// Returns the tensor that has the uid, which is an earlier one if there is one.
GraphTensor *graph_add_tensor(Graph *graph, Arena *arena, GraphTensor tensor, Error *error);
