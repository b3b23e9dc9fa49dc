#include "model/sources/frontend_shapes.h"

#include "model/computation/convolution.h"
#include "model/sources/source_graph.h"

static Integers convolution_dims(const Graph *graph, const GraphNode *node, Arena *arena) {
    Convolution convolution = {0};
    if (!convolution_of_node(graph, node, arena, &convolution)) {
        return (Integers){0};
    }
    Integers x = convolution.tensors[CONVOLUTION_INPUT].dims;
    Integers w = convolution.tensors[CONVOLUTION_FILTER].dims;
    int64_t *dims = ARENA_NEW(arena, int64_t, x.count);
    for (size_t i = 0; i < x.count && x.count == w.count; i++) {
        dims[i] = i == 0 ? x.items[0] : w.items[0];
        if (i >= 2 && !convolution_output_size(&convolution, i - 2, &dims[i])) {
            return (Integers){0};
        }
    }
    return (Integers){dims, x.count == w.count ? x.count : 0};
}

// The greatest size of each dimension among the node's inputs, which are aligned at the end.
static int64_t *broadcast_dims(const Graph *graph, const GraphNode *node, Arena *arena,
                               size_t *rank) {
    int64_t *end = ARENA_NEW(arena, int64_t, TENSOR_RANK_LIMIT) + TENSOR_RANK_LIMIT;
    *rank = 0;
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        const GraphTensor *input =
            attribute->kind == ATTRIBUTE_TENSOR && attribute->role == ROLE_INPUT
                ? graph_node_tensor(graph, node, attribute->id)
                : NULL;
        Integers dims = input != NULL ? input->shape.dims : (Integers){0};
        int64_t *start = end - dims.count;
        for (size_t d = 0; d < dims.count; d++) {
            start[d] = dims.items[d] > start[d] ? dims.items[d] : start[d];
        }
        *rank = dims.count > *rank ? dims.count : *rank;
    }
    return end - *rank;
}

static Integers matmul_dims(const Graph *graph, const GraphNode *node, Arena *arena) {
    const GraphTensor *a = graph_node_tensor(graph, node, API_ATTR_OPERATION_MATMUL_ADESC);
    const GraphTensor *b = graph_node_tensor(graph, node, API_ATTR_OPERATION_MATMUL_BDESC);
    size_t rank = 0;
    int64_t *dims = broadcast_dims(graph, node, arena, &rank);
    if (a == NULL || b == NULL || rank < 2 || a->shape.dims.count != rank ||
        b->shape.dims.count != rank) {
        return (Integers){0};
    }
    dims[rank - 2] = a->shape.dims.items[rank - 2];
    dims[rank - 1] = b->shape.dims.items[rank - 1];
    return (Integers){dims, rank};
}

// The frontend gives a scalar as many dimensions as the result has.
static void widen_scalar(Tensor *scalar, size_t rank, Arena *arena) {
    int64_t *ones = ARENA_NEW(arena, int64_t, rank);
    for (size_t i = 0; i < rank; i++) {
        ones[i] = 1;
    }
    scalar->dims = scalar->strides = (Integers){ones, rank};
}

// A pointwise result is laid out as the first input of its size is.
static void infer_pointwise(const Graph *graph, const GraphNode *node, Tensor *shape,
                            Arena *arena) {
    static const int inputs[] = {API_ATTR_OPERATION_POINTWISE_XDESC,
                                 API_ATTR_OPERATION_POINTWISE_BDESC,
                                 API_ATTR_OPERATION_POINTWISE_TDESC};
    if (shape->dims.count == 0) {
        shape->dims.items = broadcast_dims(graph, node, arena, &shape->dims.count);
    }
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        const GraphTensor *input = graph_node_tensor(graph, node, inputs[i]);
        if (input == NULL) {
            continue;
        }
        if (input->shape.dims.count < shape->dims.count && input->shape.dims.count > 0 &&
            integers_all_are(input->shape.dims, 1)) {
            widen_scalar(&graph_tensor(graph, input->uid)->shape, shape->dims.count, arena);
        }
        if (shape->strides.count == 0 && integers_same(input->shape.dims, shape->dims)) {
            shape->strides = input->shape.strides;
        }
    }
}

void frontend_infer_shape(const Graph *graph, const GraphNode *node, GraphTensor *result,
                          Arena *arena) {
    Tensor *shape = &result->shape;
    int type = node->row != NULL ? node->row->type : -1;
    bool is_matmul = type == API_BACKEND_OPERATION_MATMUL_DESCRIPTOR;
    if (type == API_BACKEND_OPERATION_POINTWISE_DESCRIPTOR) {
        infer_pointwise(graph, node, shape, arena);
    } else if (shape->dims.count == 0 && is_matmul) {
        shape->dims = matmul_dims(graph, node, arena);
    } else if (shape->dims.count == 0 &&
               type == API_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR) {
        shape->dims = convolution_dims(graph, node, arena);
    }
    if (shape->strides.count != shape->dims.count) {
        shape->strides = packed_strides(shape->dims, !is_matmul, arena);
    }
}
