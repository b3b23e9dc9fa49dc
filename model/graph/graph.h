// The operation graph and engine that a graph API call runs.
#pragma once

#include "base/error.h"
#include "model/api/operations.h"
#include "model/calls/call.h"
#include "model/values/tensor.h"

enum { GRAPH_NODE_LIMIT = 512, GRAPH_TENSOR_LIMIT = 2048, GRAPH_KNOB_LIMIT = 64 };

enum { UNKNOWN_ATTRIBUTE_LIMIT = 64 }; // of one owner; the last then stands for all the rest

// Something that the log says of a tensor, an operation, a graph or an engine, and the tables lack.
typedef struct UnknownAttribute {
    const char *name, *value;
    // The JSON mostly leaves out an attribute that has its default value, and the text tree does
    // not.
    bool from_json;
    const struct UnknownAttribute *next;
} UnknownAttribute;

typedef struct GraphTensor {
    int64_t uid;
    Tensor shape;
    int64_t alignment, vector_count, vector_dimension, reordering;
    bool is_virtual, by_value, has_value;
    double value;
    const struct GraphTensor *ragged_offsets;
    int64_t ragged_multiplier; // the elements that one unit of those offsets stands for
    // Its value is part of the graph, so the variant pack need not have it.
    bool is_constant;
    int64_t constant_integer; // that value with all its digits, if it is a whole number
    const UnknownAttribute *unknown;
} GraphTensor;

#define GRAPH_TENSOR_DEFAULTS                                                                      \
    { .alignment = 16, .vector_count = 1, .vector_dimension = -1, .ragged_multiplier = 1 }

typedef struct {
    bool present;
    int64_t integer;
    double real;
    Integers integers; // for tensors, their uids
} GraphValue;

// Where an operation stands inside another, as a softmax or a masking subgraph does in attention.
typedef struct {
    int parent;    // that node's `number`, or 0 for an operation of the graph itself
    int attribute; // the id of the parent's attribute that holds it
} Nesting;

typedef struct {
    const char *logged_type;
    const ApiOperation *row;       // NULL if the tables do not know it
    GraphValue *values;            // one for each attribute of the row
    const char *unknown_attribute; // the first JSON key that the row lacks, or NULL
    const UnknownAttribute *unknown;
    int number; // from 1; it identifies the node and need not be its place
    Nesting nesting;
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
    bool nondeterministic, reduces_precision;
    int64_t shared_memory_limit; // in bytes; 0 for none
    const UnknownAttribute *unknown;
} Engine;

typedef struct {
    GraphNode *nodes; // nested operations too, and `tensors` has theirs
    size_t node_count;
    GraphTensor **tensors;
    size_t tensor_count;
    Engine engine;
    bool dynamic_shapes;
    bool override_shapes; // a variant pack may replace its shapes, which cuDNN never logs
    bool from_json, json_values_wrong;
    uint32_t version; // of the cuDNN that logged it, or 0
    const UnknownAttribute *unknown;
} Graph;

// A copy whose tensors can be given other shapes. It shares the operations, which name their
// tensors by uid.
Graph *graph_copy(const Graph *graph, Arena *arena);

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

// The attribute belongs to `tensor`, or if that is NULL to `owner`, a text such as "the engine".
typedef bool (*UnknownVisitor)(void *context, const char *owner, const GraphTensor *tensor,
                               const UnknownAttribute *attribute);
// Visits the graph's unknown attributes until `visit` returns false. True if it never did.
bool graph_visit_unknown(const Graph *graph, UnknownVisitor visit, void *context);
