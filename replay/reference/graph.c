#include "replay/reference/graph.h"

#include <inttypes.h>

#include "replay/reference/attention.h"
#include "replay/reference/attention_padding.h"
#include "replay/reference/convolution.h"
#include "replay/reference/matmul.h"
#include "replay/reference/movement.h"
#include "replay/reference/norms.h"
#include "replay/reference/pointwise.h"
#include "replay/reference/reduction.h"
#include "replay/reference/resample.h"
#include "replay/reference/rope.h"

typedef void Lowering(Node node);

#define LOWERING(name, function)                                                                   \
    { API_BACKEND_OPERATION_##name##_DESCRIPTOR, function }
static const struct {
    int type;
    Lowering *lower;
} lowerings[] = {
    LOWERING(POINTWISE, lower_pointwise),
    LOWERING(MATMUL, lower_matmul),
    LOWERING(CONVOLUTION_FORWARD, lower_convolution),
    LOWERING(CONVOLUTION_BACKWARD_DATA, lower_convolution),
    LOWERING(CONVOLUTION_BACKWARD_FILTER, lower_convolution),
    LOWERING(MOE_GROUPED_MATMUL, lower_grouped_matmul),
    LOWERING(MOE_GROUPED_MATMUL_BWD, lower_grouped_matmul_backward),
    LOWERING(BLOCK_SCALE_DEQUANTIZE, lower_dequantize),
    LOWERING(REDUCTION, lower_reduction),
    LOWERING(RESAMPLE_FWD, lower_resample),
    LOWERING(RESAMPLE_BWD, lower_resample_backward),
    LOWERING(RESHAPE, lower_reshape),
    LOWERING(TRANSPOSE, lower_transpose),
    LOWERING(SLICE, lower_slice),
    LOWERING(CONCAT, lower_concat),
    LOWERING(PAGED_CACHE_LOAD, lower_paged_cache_load),
    LOWERING(NORM_FORWARD, lower_norm_forward),
    LOWERING(NORM_BACKWARD, lower_norm_backward),
    LOWERING(GEN_STATS, lower_statistics),
    LOWERING(BN_FINALIZE_STATISTICS, lower_batch_norm_finalize),
    LOWERING(BN_BWD_WEIGHTS, lower_batch_norm_weights),
    LOWERING(SDPA_FWD, lower_attention_forward),
    LOWERING(SDPA_BWD, lower_attention_backward),
    LOWERING(SOFTMAX, lower_softmax),
    LOWERING(DIAGONAL_BAND_MASK, lower_band_mask),
    LOWERING(ROPE_FWD, lower_rope_forward),
    LOWERING(ROPE_BWD, lower_rope_backward),
    LOWERING(RNG, lower_random),
};

static Lowering *lowering_of(const ApiOperation *operation) {
    for (size_t i = 0; i < COUNT_OF(lowerings); i++) {
        if (lowerings[i].type == operation->type) {
            return lowerings[i].lower;
        }
    }
    return NULL;
}

bool operation_has_reference(const ApiOperation *operation) {
    return lowering_of(operation) != NULL;
}

static void lower_node(Builder *builder, const GraphNode *node);

static void lower_producers(Builder *builder, const GraphNode *node) {
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        Integers uids = node->values[i].integers;
        for (size_t k = 0; attribute_holds_tensors(attribute) && k < uids.count; k++) {
            const GraphNode *producer = tensor_producer(builder->values->graph, uids.items[k]);
            if (producer != NULL && producer->nesting.parent == node->nesting.parent) {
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
    Lowering *lower = lowering_of(node->row);
    if (lower != NULL) {
        lower((Node){builder, builder->values->graph, node, graph_value_of});
    } else {
        builder_fail(builder, "there is no reference for its operation %s", node->row->kind);
    }
}

void lower_graph(Builder *builder) {
    const Graph *graph = builder->values->graph;
    builder->is_unfused = graph->node_count == 1;
    for (size_t n = 0; n < graph->node_count; n++) {
        // A nested operation is lowered by the operation that holds it.
        if (graph->nodes[n].nesting.parent == 0) {
            lower_node(builder, &graph->nodes[n]);
        }
    }
    if (builder->values->attention != NULL && !builder->failed) {
        leave_padded_rows_undefined(builder);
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
