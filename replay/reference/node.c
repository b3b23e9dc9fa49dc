#include "replay/reference/node.h"

#include <inttypes.h>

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
        builder_fail(builder, "tensor %" PRId64 " is reordered in a way that only cuDNN knows",
                     tensor->uid);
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
            builder_fail(builder, "ragged tensor %" PRId64 " has too few offsets", tensor->uid);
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

RefId tensor_value(Builder *builder, const GraphTensor *tensor) {
    const RefId *known = map_get(&builder->by_uid, (uint64_t)tensor->uid);
    if (known != NULL) {
        return *known;
    }
    RefId value = tensor->by_value || tensor->is_constant ? scalar_value(builder, tensor)
                  : tensor->is_virtual
                      ? builder_fail(builder, "no operation computes its virtual tensor %" PRId64,
                                     tensor->uid)
                      : build_input(builder, tensor_in_buffer(builder, tensor));
    tensor_set_value(builder, tensor->uid, value);
    return value;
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

void node_output(Node node, int attribute, RefId value) {
    const GraphTensor *tensor = node_tensor(node, attribute);
    if (tensor == NULL) {
        return;
    }
    Builder *builder = node.builder;
    if (!tensor->is_virtual) {
        build_output(builder, tensor_in_buffer(builder, tensor), value);
    }
    value = build_broadcast(builder, value, tensor_shape(builder, tensor));
    tensor_set_value(builder, tensor->uid,
                     build_rounded(builder, value, tensor_type(builder, tensor)));
}
