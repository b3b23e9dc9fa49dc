// What the lowering of one graph operation works with.
#pragma once

#include "replay/reference/steps.h"

typedef struct {
    Builder *builder;
    const Graph *graph;
    const GraphNode *node;
    RefId (*value_of)(Builder *builder, int64_t uid); // lowers the operations of a subgraph
} Node;

// OF(MATMUL_ADESC) is the id of CUDNN_ATTR_OPERATION_MATMUL_ADESC.
#define OF(name) API_ATTR_OPERATION_##name

static inline const GraphTensor *node_tensor(Node node, int attribute) {
    return graph_node_tensor(node.graph, node.node, attribute);
}

static inline int64_t node_integer(Node node, int attribute) {
    return graph_value_or_zero(node.node, attribute).integer;
}

static inline Integers node_integers(Node node, int attribute) {
    return graph_value_or_zero(node.node, attribute).integers;
}

static inline double node_real(Node node, int attribute, double otherwise) {
    const GraphValue *value = graph_value(node.node, attribute);
    return value != NULL ? value->real : otherwise;
}

// The value of a tensor that the operation reads, or 0 if it has no such tensor.
RefId node_input(Node node, int attribute);
// These two fail if the operation has no such tensor.
RefShape node_shape(Node node, int attribute);
RefType node_type(Node node, int attribute);
// Makes later steps compute in the type that the attribute names. That is float if it is absent.
void node_computes_in(Node node, int attribute);
// Gives a tensor that the operation writes its value, if the operation has that tensor.
void node_output(Node node, int attribute, RefId value);

// The types of a product of the tensors a and b, in the current compute type.
ProductTypes node_product_types(Node node, int a, int b, int output);
// Attention takes a constant near the lowest float for minus infinity. Other values stay.
RefId node_mask_value(Node node, RefId value);

size_t graph_matmul_count(const Graph *graph);
// The shape of a tensor, with its lanes counted as elements.
RefShape tensor_shape(Builder *builder, const GraphTensor *tensor);
// The operation that writes the tensor, or NULL.
const GraphNode *tensor_producer(const Graph *graph, int64_t uid);
// The value of a tensor. The operation that writes it has to be lowered already.
RefId tensor_value(Builder *builder, const GraphTensor *tensor);
// The same, but it may have the size 1 along axes where it does not vary. That saves much work for
// the indexes and masks of attention.
RefId tensor_compact_value(Builder *builder, const GraphTensor *tensor);
void tensor_set_value(Builder *builder, int64_t uid, RefId value);
bool tensor_has_value(const Builder *builder, int64_t uid);
static inline bool tensor_is_in_buffer(const GraphTensor *tensor) {
    return tensor != NULL && !tensor->is_virtual && !tensor->by_value;
}

// Where a tensor that is not virtual lies in its buffer.
RefTensor tensor_in_buffer(Builder *builder, const GraphTensor *tensor);
// Whether the operation writes the tensors of this attribute.
bool node_writes(const GraphNode *node, const ApiAttribute *attribute);
