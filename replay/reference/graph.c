#include "replay/reference/graph.h"

#include <inttypes.h>

#include "replay/reference/matmul.h"
#include "replay/reference/pointwise.h"

#define LOWERING(name, function)                                                                   \
    { API_BACKEND_OPERATION_##name##_DESCRIPTOR, function }
static const struct {
    int type;
    void (*lower)(Node node);
} lowerings[] = {
    LOWERING(POINTWISE, lower_pointwise),
    LOWERING(MATMUL, lower_matmul),
};

static void lower_node(Builder *builder, const GraphNode *node);

static void lower_producers(Builder *builder, const GraphNode *node) {
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        Integers uids = node->values[i].integers;
        for (size_t k = 0; attribute_holds_tensors(attribute) && k < uids.count; k++) {
            const GraphNode *producer = tensor_producer(builder->values->graph, uids.items[k]);
            if (producer != NULL && producer != node) {
                lower_node(builder, producer);
            }
        }
    }
}

// Lowers an operation once, after those that it reads from.
static void lower_node(Builder *builder, const GraphNode *node) {
    if (builder->failed || map_get(&builder->lowered_nodes, (uintptr_t)node) != NULL) {
        return;
    }
    map_put(&builder->lowered_nodes, (uintptr_t)node, builder);
    lower_producers(builder, node);
    builder->compute_type = REF_FLOAT;
    for (size_t i = 0; i < COUNT_OF(lowerings); i++) {
        if (lowerings[i].type == node->row->type) {
            lowerings[i].lower((Node){builder, builder->values->graph, node});
            return;
        }
    }
    builder_fail(builder, "there is no reference for its operation %s", node->row->kind);
}

void lower_graph(Builder *builder) {
    const Graph *graph = builder->values->graph;
    for (size_t n = 0; n < graph->node_count; n++) {
        lower_node(builder, &graph->nodes[n]);
    }
}

static const GraphTensor *known_tensor(Builder *builder, int64_t uid) {
    const GraphTensor *tensor = graph_tensor(builder->values->graph, uid);
    if (tensor == NULL) {
        builder_fail(builder, "its graph has no tensor %" PRId64, uid);
    }
    return tensor;
}

RefId graph_value_of(Builder *builder, int64_t uid) {
    const GraphTensor *tensor = known_tensor(builder, uid);
    const GraphNode *producer = tensor_producer(builder->values->graph, uid);
    if (producer != NULL && !tensor_has_value(builder, uid)) {
        lower_node(builder, producer);
    }
    return tensor != NULL ? tensor_value(builder, tensor) : 0;
}

RefTensor graph_tensor_of(Builder *builder, int64_t uid) {
    const GraphTensor *tensor = known_tensor(builder, uid);
    return tensor != NULL ? tensor_in_buffer(builder, tensor) : (RefTensor){.shape = SHAPE(1)};
}
