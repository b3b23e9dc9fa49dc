#include "replay/reference/node.h"

#include "model/patterns/tensor_names.h"

static const char *label_of(Builder *builder, const GraphTensor *tensor) {
    return tensor_label(builder->values->graph, tensor, &builder->scratch);
}

bool node_writes(const GraphNode *node, const ApiAttribute *attribute) {
    // A norm reads its statistics in inference, and writes them in training.
    return attribute->role == ROLE_OUTPUT ||
           (attribute->role == ROLE_UPDATE && attribute->kind == ATTRIBUTE_TENSOR &&
            graph_value_or_zero(node, OF(NORM_FWD_PHASE)).integer == API_NORM_FWD_TRAINING);
}

const GraphNode *tensor_producer(const Graph *graph, int64_t uid) {
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        for (size_t i = 0; i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            Integers uids = node->values[i].integers;
            for (size_t k = 0; attribute_holds_tensors(attribute) && k < uids.count; k++) {
                if (uids.items[k] == uid && node_writes(node, attribute)) {
                    return node;
                }
            }
        }
    }
    return NULL;
}

static RefType tensor_type(Builder *builder, const GraphTensor *tensor) {
    return builder_type(builder, tensor->shape.type != NULL ? tensor->shape.type->id : -1);
}

static bool has_lanes(const GraphTensor *tensor) {
    return tensor->vector_count > 1 && tensor->vector_count <= 1024 &&
           tensor->vector_dimension >= 0 && tensor->vector_dimension < REF_RANK;
}

RefShape tensor_shape(Builder *builder, const GraphTensor *tensor) {
    RefShape shape = builder_shape(builder, tensor->shape.dims);
    if (has_lanes(tensor)) {
        shape.dims[tensor->vector_dimension] *= tensor->vector_count;
    }
    return shape;
}

static const PackEntry *pack_entry(const Builder *builder, int64_t uid) {
    for (size_t i = 0; i < builder->recipe->pack_count; i++) {
        if (builder->recipe->pack[i].uid == uid) {
            return &builder->recipe->pack[i];
        }
    }
    return NULL;
}

static RefTensor plain_tensor(Builder *builder, const GraphTensor *tensor) {
    const PackEntry *entry = pack_entry(builder, tensor->uid);
    return builder_tensor(builder, entry != NULL ? entry->buffer : NO_INDEX, &tensor->shape);
}

RefTensor tensor_in_buffer(Builder *builder, const GraphTensor *tensor) {
    RefTensor result = plain_tensor(builder, tensor);
    if (tensor->reordering != API_TENSOR_REORDERING_NONE) {
        builder_fail(builder, "%s is reordered in a way that only cuDNN knows",
                     label_of(builder, tensor));
    }
    if (has_lanes(tensor) && !builder->failed) {
        result.shape = tensor_shape(builder, tensor);
        result.lanes = (int)tensor->vector_count;
        result.lane_axis = (int)tensor->vector_dimension;
        for (int d = 0; d < result.shape.rank; d++) {
            result.strides[d] *= result.lanes;
        }
    }
    if (tensor->ragged_offsets != NULL) {
        RefTensor offsets = plain_tensor(builder, tensor->ragged_offsets);
        if (offsets.shape.dims[0] <= result.shape.dims[0] || tensor->ragged_multiplier < 1) {
            builder_fail(builder, "ragged %s has too few offsets", label_of(builder, tensor));
        }
        result.strides[0] = 0;
        result.ragged_unit = tensor->ragged_multiplier;
        result.ragged_offsets = builder_add_tensor(builder, offsets);
    }
    return result;
}

void tensor_set_value(Builder *builder, int64_t uid, RefId value) {
    RefId *kept = ARENA_NEW(&builder->scratch, RefId, 1);
    *kept = value;
    map_put(&builder->by_uid, (uint64_t)uid, kept);
}

bool tensor_has_value(const Builder *builder, int64_t uid) {
    return map_get(&builder->by_uid, (uint64_t)uid) != NULL;
}

// A scalar has the value that the replay passes, which is rounded to its type.
static RefId scalar_value(Builder *builder, const GraphTensor *tensor) {
    const PackEntry *entry = pack_entry(builder, tensor->uid);
    RefType type = tensor_type(builder, tensor);
    uint64_t bits = ref_encode(tensor->value, type);
    const void *bytes = entry != NULL && entry->host_value != NULL
                            ? (const void *)entry->host_value->bytes
                            : (const void *)&bits;
    return build_constant(builder, ref_decode(bytes, 0, type));
}

RefId tensor_compact_value(Builder *builder, const GraphTensor *tensor) {
    const RefId *known = map_get(&builder->by_uid, (uint64_t)tensor->uid);
    if (known != NULL) {
        return *known;
    }
    RefId value = tensor->by_value || tensor->is_constant ? scalar_value(builder, tensor)
                  : tensor->is_virtual
                      ? builder_fail(builder, "no operation computes its virtual %s",
                                     label_of(builder, tensor))
                      : build_input(builder, tensor_in_buffer(builder, tensor));
    tensor_set_value(builder, tensor->uid, value);
    return value;
}

RefId tensor_value(Builder *builder, const GraphTensor *tensor) {
    return build_broadcast(builder, tensor_compact_value(builder, tensor),
                           tensor_shape(builder, tensor));
}

RefId node_input(Node node, int attribute) {
    const GraphTensor *tensor = node_tensor(node, attribute);
    return tensor != NULL ? tensor_value(node.builder, tensor) : 0;
}

static const GraphTensor *required_tensor(Node node, int attribute) {
    const GraphTensor *tensor = node_tensor(node, attribute);
    if (tensor == NULL) {
        builder_fail(node.builder, "its %s lacks a tensor", node.node->row->kind);
    }
    return tensor;
}

RefShape node_shape(Node node, int attribute) {
    const GraphTensor *tensor = required_tensor(node, attribute);
    return tensor != NULL ? tensor_shape(node.builder, tensor) : SHAPE(1);
}

RefType node_type(Node node, int attribute) {
    const GraphTensor *tensor = required_tensor(node, attribute);
    return tensor != NULL ? tensor_type(node.builder, tensor) : REF_FLOAT;
}

void node_computes_in(Node node, int attribute) {
    const GraphValue *value = graph_value(node.node, attribute);
    node.builder->compute_type =
        value != NULL ? builder_type(node.builder, value->integer) : REF_FLOAT;
}

size_t graph_matmul_count(const Graph *graph) {
    size_t count = 0;
    for (size_t n = 0; n < graph->node_count; n++) {
        count += graph->nodes[n].row->type == API_BACKEND_OPERATION_MATMUL_DESCRIPTOR;
    }
    return count;
}

static const GraphTensor *first_input(const Graph *graph, const GraphNode *node) {
    for (size_t i = 0; node != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        if (attribute->kind == ATTRIBUTE_TENSOR && attribute->role == ROLE_INPUT) {
            return graph_node_tensor(graph, node, attribute->id);
        }
    }
    return NULL;
}

// A virtual operand may be declared as float, and yet reach the Tensor Cores in the narrower type
// of the tensor that it was made from.
static RefType operand_type(Node node, int attribute) {
    RefType type = node_type(node, attribute);
    const GraphTensor *tensor = node_tensor(node, attribute);
    for (size_t n = 0; n < node.graph->node_count && type == REF_FLOAT && tensor != NULL; n++) {
        tensor = first_input(node.graph, tensor_producer(node.graph, tensor->uid));
        RefType earlier = tensor != NULL ? tensor_type(node.builder, tensor) : type;
        type = earlier == REF_HALF || earlier == REF_BFLOAT16 ? earlier : type;
    }
    return type;
}

ProductTypes node_product_types(Node node, int a, int b, int output) {
    RefType one = operand_type(node, a);
    RefType other = operand_type(node, b);
    // Of two floating-point types, the later is the coarser. An integer is converted to the other.
    RefType type = one >= REF_INT64 || (other < REF_INT64 && other > one) ? other : one;
    ProductTypes types = product_types(type, node.builder->compute_type, node_type(node, output));
    // Two FP8 types are multiplied as they are.
    types.operand =
        one != other && one >= REF_E4M3 && other >= REF_E4M3 ? REF_EXACT : types.operand;
    return types;
}

RefId node_mask_value(Node node, RefId value) {
    const RefValue *step = value != 0 ? &node.builder->steps.items[value] : NULL;
    bool is_attention = graph_matmul_count(node.graph) > 1 || node.node->nesting.parent != 0;
    return is_attention && step != NULL && step->operation == REF_CONSTANT && step->reals[0] < -1e30
               ? build_constant(node.builder, -INFINITY)
               : value;
}

// The frontend puts the row sums and the float dQ of attention's backward pass into the workspace.
// They are declared like outputs, but the engine uses that memory as it likes.
static bool is_engine_scratch(const Graph *graph, const GraphTensor *tensor) {
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        if (graph_node_tensor(graph, node, OF(POINTWISE_XDESC)) == tensor ||
            graph_node_tensor(graph, node, OF(POINTWISE_BDESC)) == tensor ||
            graph_node_tensor(graph, node, OF(REDUCTION_XDESC)) == tensor) {
            return graph_matmul_count(graph) > 2;
        }
    }
    return false;
}

void node_output(Node node, int attribute, RefId value) {
    const GraphTensor *tensor = node_tensor(node, attribute);
    if (tensor == NULL) {
        return;
    }
    Builder *builder = node.builder;
    if (!tensor->is_virtual && !is_engine_scratch(node.graph, tensor)) {
        build_output(builder, tensor_in_buffer(builder, tensor), value);
    }
    value = build_rounded(builder, value, tensor_type(builder, tensor));
    tensor_set_value(builder, tensor->uid, value);
    // The value may be smaller than its tensor, as an index is. Broadcasting it here checks its
    // shape.
    build_broadcast(builder, value, tensor_shape(builder, tensor));
}
