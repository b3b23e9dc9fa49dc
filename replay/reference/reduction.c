#include "replay/reference/reduction.h"

#include "kernels/reference/window.h"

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

// One of the whole numbers that resampling gives as fractions, or -1.
static int64_t whole_fraction(Node node, int attribute, int axis) {
    enum { LARGEST = 4096 };
    Integers pairs = node_integers(node, attribute);
    size_t at = 2 * (size_t)(axis - 2);
    return at + 1 < pairs.count && pairs.items[at + 1] == 1 && pairs.items[at] <= LARGEST
               ? pairs.items[at]
               : -1;
}

// Combines the elements of each window, one axis after another.
static RefId combine_windows(Node node, RefFunction function, RefId x, double padding) {
    Builder *builder = node.builder;
    RefShape shape = node_shape(node, OF(RESAMPLE_FWD_YDESC));
    for (int d = 2; d < shape.rank; d++) {
        int64_t window = whole_fraction(node, API_ATTR_RESAMPLE_WINDOW_DIMS, d);
        int64_t before = whole_fraction(node, API_ATTR_RESAMPLE_PRE_PADDINGS, d);
        int64_t stride = whole_fraction(node, API_ATTR_RESAMPLE_STRIDES, d);
        if (window < 1 || before < 0 || stride < 1) {
            return builder_fail(builder, "there is no reference for a fractional or huge window");
        }
        RefId total = 0;
        for (int64_t tap = 0; tap < window; tap++) {
            RefId part = build_slice(builder, x, d, tap - before, shape.dims[d], stride);
            if (part != x && part != 0) {
                builder->steps.items[part].reals[0] = padding;
            }
            total = tap > 0 ? build_binary(builder, function, total, part) : part;
        }
        x = total;
    }
    return x;
}

void lower_resample(Node node) {
    Builder *builder = node.builder;
    int64_t mode = node_integer(node, API_ATTR_RESAMPLE_MODE);
    int64_t padding = node_integer(node, API_ATTR_RESAMPLE_PADDING_MODE);
    node_computes_in(node, API_ATTR_RESAMPLE_COMP_TYPE);
    RefId x = node_input(node, OF(RESAMPLE_FWD_XDESC));
    RefShape image = shape_of(builder, x);
    image.dims[0] = image.dims[1] = 1;
    RefId ones = build_broadcast(builder, build_constant(builder, 1), image);
    RefId count =
        combine_windows(node, REF_ADD, ones, mode == API_RESAMPLE_AVGPOOL_INCLUDE_PADDING);
    RefId y = 0;
    if (mode == API_RESAMPLE_MAXPOOL) {
        y = combine_windows(node, REF_MAX, x, padding == API_ZERO_PAD ? NAN : -INFINITY);
        y = build_select(builder, count, y, build_constant(builder, NAN));
    } else if (mode == API_RESAMPLE_AVGPOOL_INCLUDE_PADDING ||
               mode == API_RESAMPLE_AVGPOOL_EXCLUDE_PADDING) {
        y = combine_windows(node, REF_ADD, x, padding == API_ZERO_PAD ? 0 : NAN);
        y = build_binary(builder, REF_DIV, y, count);
    } else {
        builder_fail(builder, "there is no reference for resampling by interpolation");
    }
    if (node_tensor(node, OF(RESAMPLE_FWD_IDXDESC)) != NULL) {
        builder_note_unchecked(builder,
                               "only cuDNN knows how the indexes of the maxima are encoded");
    }
    if (node_real(node, OF(RESAMPLE_FWD_BETA), 0) != 0) {
        builder_fail(builder, "there is no reference for resampling that adds to its output");
    }
    node_output(node, OF(RESAMPLE_FWD_YDESC),
                build_scaled(builder, y, node_real(node, OF(RESAMPLE_FWD_ALPHA), 1)));
}

// The backward pass of a maximum reads indexes whose encoding only cuDNN knows.
void lower_resample_backward(Node node) {
    Builder *builder = node.builder;
    node_computes_in(node, API_ATTR_RESAMPLE_COMP_TYPE);
    RefId dy = node_input(node, OF(RESAMPLE_BWD_DYDESC));
    RefShape windows = shape_of(builder, dy);
    RefValue spread = {.operation = REF_WINDOW_GRADIENT,
                       .shape = node_shape(node, OF(RESAMPLE_BWD_DXDESC))};
    bool is_known =
        node_integer(node, API_ATTR_RESAMPLE_MODE) == API_RESAMPLE_AVGPOOL_INCLUDE_PADDING &&
        node_real(node, OF(RESAMPLE_BWD_BETA), 0) == 0 && windows.rank == spread.shape.rank &&
        windows.rank <= REF_WINDOW_RANK;
    double count = 1;
    for (int d = 0; d < REF_WINDOW_RANK; d++) {
        int64_t *axis = &spread.integers[d];
        bool slides = d >= 2 && d < windows.rank;
        axis[REF_WINDOW_SIZE] = slides ? whole_fraction(node, API_ATTR_RESAMPLE_WINDOW_DIMS, d) : 1;
        axis[REF_WINDOW_PADDING] =
            slides ? whole_fraction(node, API_ATTR_RESAMPLE_PRE_PADDINGS, d) : 0;
        axis[REF_WINDOW_STRIDE] = slides ? whole_fraction(node, API_ATTR_RESAMPLE_STRIDES, d) : 1;
        is_known &= axis[REF_WINDOW_SIZE] > 0 && axis[REF_WINDOW_PADDING] >= 0 &&
                    axis[REF_WINDOW_STRIDE] > 0;
        count *= (double)axis[REF_WINDOW_SIZE];
    }
    if (!is_known) {
        builder_fail(
            builder,
            "backward resampling has a reference only for an average that counts the padding");
    }
    spread.integers[REF_WINDOW_SUM_TYPE] = node_type(node, OF(RESAMPLE_BWD_DXDESC));
    spread.inputs[0] = build_binary(builder, REF_DIV, dy, build_constant(builder, count));
    node_output(node, OF(RESAMPLE_BWD_DXDESC),
                build_scaled(builder, build_step(builder, spread),
                             node_real(node, OF(RESAMPLE_BWD_ALPHA), 1)));
}
