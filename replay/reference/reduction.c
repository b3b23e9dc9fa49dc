#include "replay/reference/reduction.h"

RefId build_reduction(Builder *builder, int64_t mode, RefId x, RefShape shape) {
    switch (mode) {
    case API_REDUCE_TENSOR_ADD:
        return build_reduce(builder, REF_ADD, x, shape);
    case API_REDUCE_TENSOR_MUL:
        return build_reduce(builder, REF_MUL, x, shape);
    case API_REDUCE_TENSOR_MIN:
        return build_reduce(builder, REF_MIN, x, shape);
    case API_REDUCE_TENSOR_MAX:
        return build_reduce(builder, REF_MAX, x, shape);
    case API_REDUCE_TENSOR_AMAX:
        return build_reduce(builder, REF_MAX, build_unary(builder, REF_ABS, x), shape);
    case API_REDUCE_TENSOR_AVG:
        return build_mean(builder, x, shape);
    case API_REDUCE_TENSOR_NORM1:
        return build_reduce(builder, REF_ADD, build_unary(builder, REF_ABS, x), shape);
    case API_REDUCE_TENSOR_NORM2:
        x = build_reduce(builder, REF_ADD, build_unary(builder, REF_SQUARE, x), shape);
        return build_unary(builder, REF_SQRT, build_curve(builder, REF_CLAMP, x, 0, INFINITY, 0));
    case API_REDUCE_TENSOR_MUL_NO_ZEROS:
        return build_reduce(builder, REF_MUL,
                            build_select(builder, x, x, build_constant(builder, 1)), shape);
    default:
        return builder_fail(builder, "there is no reference for its kind of reduction");
    }
}

RefId build_atomic_sum(Builder *builder, RefId x, RefShape shape, RefType output) {
    RefId sum = build_reduce(builder, REF_ADD, x, shape);
    if (sum == x || sum == 0 || (output != REF_HALF && output != REF_BFLOAT16)) {
        return sum;
    }
    double terms = (double)shape_elements(shape_of(builder, x)) / (double)shape_elements(shape);
    double epsilon = ref_format(output).epsilon;
    RefId size = build_reduce(builder, REF_ADD, build_unary(builder, REF_ABS, x), shape);
    RefId of_parts = build_scaled(builder, size, epsilon * fmin(1.0, 16 / sqrt(terms)));
    RefId of_sum = build_scaled(builder, sum, epsilon * fmin(terms / 2, 16.0));
    return build_binary(builder, REF_WIDEN, build_binary(builder, REF_WIDEN, sum, of_parts),
                        of_sum);
}

// For attention with a sink, the frontend declares the rows' maximum with the shape of the scores.
// The operation that reads it has the true shape.
static RefShape reduced_shape(Node node) {
    const GraphTensor *y = node_tensor(node, OF(REDUCTION_YDESC));
    RefShape shape = node_shape(node, OF(REDUCTION_YDESC));
    if (y == NULL || !y->is_virtual ||
        !shapes_equal(shape, node_shape(node, OF(REDUCTION_XDESC)))) {
        return shape;
    }
    for (size_t n = 0; n < node.graph->node_count; n++) {
        Node reader = {node.builder, node.graph, &node.graph->nodes[n], node.value_of};
        if (node_tensor(reader, OF(POINTWISE_XDESC)) == y &&
            node_tensor(reader, OF(POINTWISE_YDESC)) != NULL) {
            RefShape read = node_shape(reader, OF(POINTWISE_YDESC));
            return shape_elements(read) < shape_elements(shape) ? read : shape;
        }
    }
    return shape;
}

void lower_reduction(Node node) {
    Builder *builder = node.builder;
    if (node_integer(node, OF(REDUCTION_SUBGRAPH)) != 0 ||
        node_tensor(node, OF(REDUCTION_GROUP_OFFSET_DESC)) != NULL) {
        builder_fail(builder, "there is no reference for a reduction by groups or by a subgraph");
    }
    node_computes_in(node, API_ATTR_REDUCTION_COMP_TYPE);
    int64_t mode = node_integer(node, API_ATTR_REDUCTION_OPERATOR);
    RefShape shape = reduced_shape(node);
    RefId x = node_input(node, OF(REDUCTION_XDESC));
    RefId y = mode == API_REDUCE_TENSOR_ADD
                  ? build_atomic_sum(builder, x, shape, node_type(node, OF(REDUCTION_YDESC)))
                  : build_reduction(builder, mode, x, shape);
    if (!builder->failed && !shapes_equal(shape, node_shape(node, OF(REDUCTION_YDESC)))) {
        tensor_set_value(builder, node_tensor(node, OF(REDUCTION_YDESC))->uid, y);
    } else {
        node_output(node, OF(REDUCTION_YDESC), y);
    }
}
