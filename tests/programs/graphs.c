// The graph operations and attributes that the corpus does not have.
#include "tests/programs/graph_builder.h"

static const Shape IMAGE = {CUDNN_DATA_HALF, {2, 32, 16, 16}, .channels_last = true};
static const Shape MATRIX = {CUDNN_DATA_HALF, .dims = {2, 128, 128}};

static Shape made_virtual(Shape shape) {
    shape.type = CUDNN_DATA_FLOAT;
    shape.is_virtual = true;
    return shape;
}

static void add_convolution(Builder *builder, Shape x, Shape w, Backend y, cudnnDataType_t type) {
    static const int64_t ones[] = {1, 1};
    Backend window = begin(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
    set(window, CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &type);
    set_enum(window, CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
             CUDNN_CROSS_CORRELATION);
    set_integer(window, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2);
    set(window, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, CUDNN_TYPE_INT64, 2, ones);
    set(window, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, CUDNN_TYPE_INT64, 2, ones);
    set(window, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, CUDNN_TYPE_INT64, 2, ones);
    set(window, CUDNN_ATTR_CONVOLUTION_DILATIONS, CUDNN_TYPE_INT64, 2, ones);
    Backend node = begin(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
    set_child(node, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, finish(window));
    set_child(node, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, add_tensor(builder, x));
    set_child(node, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, add_tensor(builder, w));
    set_child(node, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, y);
    set(node, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1, &one);
    set(node, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 1, &zero);
    add_operation(builder, node);
}

static Backend add_matmul(Builder *builder, Backend a, Shape c) {
    Backend product = add_tensor(builder, c);
    Backend precision = begin(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
    set_enum(precision, CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    Backend node = begin(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
    set_child(node, CUDNN_ATTR_OPERATION_MATMUL_DESC, finish(precision));
    set_child(node, CUDNN_ATTR_OPERATION_MATMUL_ADESC, a);
    set_child(node, CUDNN_ATTR_OPERATION_MATMUL_BDESC, add_tensor(builder, MATRIX));
    set_child(node, CUDNN_ATTR_OPERATION_MATMUL_CDESC, product);
    add_operation(builder, node);
    return product;
}

static void activated_convolution(cudnnHandle_t handle, cudnnPointwiseMode_t mode,
                                  cudnnBackendAttributeName_t parameter) {
    Builder builder = {.handle = handle};
    Backend sums = add_tensor(&builder, made_virtual(IMAGE));
    add_convolution(&builder, IMAGE,
                    (Shape){CUDNN_DATA_HALF, {32, 32, 3, 3}, .channels_last = true}, sums,
                    CUDNN_DATA_FLOAT);
    Backend function = begin(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    set(function, CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode);
    set_enum(function, CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    set(function, parameter, CUDNN_TYPE_DOUBLE, 1, &(double){0.375});
    Backend node = begin(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    set_child(node, CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, finish(function));
    set_child(node, CUDNN_ATTR_OPERATION_POINTWISE_XDESC, sums);
    set_child(node, CUDNN_ATTR_OPERATION_POINTWISE_YDESC, add_tensor(&builder, IMAGE));
    add_operation(&builder, node);
    run_graph(&builder);
}

static void graph_elu(cudnnHandle_t handle) {
    activated_convolution(handle, CUDNN_POINTWISE_ELU_FWD, CUDNN_ATTR_POINTWISE_ELU_ALPHA);
}

static void graph_softplus(cudnnHandle_t handle) {
    activated_convolution(handle, CUDNN_POINTWISE_SOFTPLUS_FWD, CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA);
}

static void graph_swish(cudnnHandle_t handle) {
    activated_convolution(handle, CUDNN_POINTWISE_SWISH_FWD, CUDNN_ATTR_POINTWISE_SWISH_BETA);
}

static void graph_reordered_filter(cudnnHandle_t handle) {
    const Shape x = {CUDNN_DATA_INT8, {2, 2, 8, 8}, .vector = 32};
    const Shape w = {CUDNN_DATA_INT8,
                     {64, 2, 3, 3},
                     .vector = 32,
                     .reordering = CUDNN_TENSOR_REORDERING_INT8x32};
    Builder builder = {.handle = handle};
    add_convolution(&builder, x, w, add_tensor(&builder, x), CUDNN_DATA_INT32);
    run_graph(&builder);
}

static void pooling_backward(cudnnHandle_t handle, cudnnResampleMode_t mode) {
    static const cudnnFraction_t twos[] = {{2, 1}, {2, 1}};
    static const cudnnFraction_t zeros[] = {{0, 1}, {0, 1}};
    bool maximum = mode == CUDNN_RESAMPLE_MAXPOOL;
    Shape pooled = {CUDNN_DATA_HALF, {2, 32, 8, 8}, .channels_last = true};
    Builder builder = {.handle = handle};
    Backend window = begin(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR);
    set(window, CUDNN_ATTR_RESAMPLE_MODE, CUDNN_TYPE_RESAMPLE_MODE, 1, &mode);
    set_enum(window, CUDNN_ATTR_RESAMPLE_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    set_enum(window, CUDNN_ATTR_RESAMPLE_PADDING_MODE, CUDNN_TYPE_PADDING_MODE,
             maximum ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD);
    set_integer(window, CUDNN_ATTR_RESAMPLE_SPATIAL_DIMS, 2);
    set(window, CUDNN_ATTR_RESAMPLE_WINDOW_DIMS, CUDNN_TYPE_FRACTION, 2, twos);
    set(window, CUDNN_ATTR_RESAMPLE_STRIDES, CUDNN_TYPE_FRACTION, 2, twos);
    set(window, CUDNN_ATTR_RESAMPLE_PRE_PADDINGS, CUDNN_TYPE_FRACTION, 2, zeros);
    set(window, CUDNN_ATTR_RESAMPLE_POST_PADDINGS, CUDNN_TYPE_FRACTION, 2, zeros);
    Backend node = begin(CUDNN_BACKEND_OPERATION_RESAMPLE_BWD_DESCRIPTOR);
    set_child(node, CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DESC, finish(window));
    set_child(node, CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DYDESC, add_tensor(&builder, pooled));
    set_child(node, CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC, add_tensor(&builder, IMAGE));
    if (maximum) {
        pooled.type = CUDNN_DATA_INT8;
        set_child(node, CUDNN_ATTR_OPERATION_RESAMPLE_BWD_IDXDESC, add_tensor(&builder, pooled));
    }
    add_operation(&builder, node);
    run_graph(&builder);
}

static void graph_average_backward(cudnnHandle_t handle) {
    pooling_backward(handle, CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING);
}

static void graph_maximum_backward(cudnnHandle_t handle) {
    pooling_backward(handle, CUDNN_RESAMPLE_MAXPOOL);
}

static void graph_signal(cudnnHandle_t handle) {
    Builder builder = {.handle = handle};
    Backend product = add_matmul(&builder, add_tensor(&builder, MATRIX), made_virtual(MATRIX));
    Backend node = begin(CUDNN_BACKEND_OPERATION_SIGNAL_DESCRIPTOR);
    set_enum(node, CUDNN_ATTR_OPERATION_SIGNAL_MODE, CUDNN_TYPE_SIGNAL_MODE, CUDNN_SIGNAL_SET);
    set_integer(node, CUDNN_ATTR_OPERATION_SIGNAL_VALUE, 3);
    set_child(node, CUDNN_ATTR_OPERATION_SIGNAL_XDESC, product);
    set_child(node, CUDNN_ATTR_OPERATION_SIGNAL_YDESC, add_tensor(&builder, MATRIX));
    set_child(node, CUDNN_ATTR_OPERATION_SIGNAL_FLAGDESC,
              add_tensor(&builder, (Shape){CUDNN_DATA_INT32, .dims = {1, 1, 1}}));
    add_operation(&builder, node);
    run_graph(&builder);
}

static void graph_expand_band(cudnnHandle_t handle) {
    Builder builder = {.handle = handle};
    Shape full = MATRIX;
    full.is_virtual = true;
    Backend expanded = add_tensor(&builder, full);
    Backend node = begin(CUDNN_BACKEND_OPERATION_EXPAND_BAND_MATRIX_DESCRIPTOR);
    set_child(node, CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_XDESC,
              add_tensor(&builder, (Shape){CUDNN_DATA_HALF, .dims = {2, 128, 16}}));
    set_child(node, CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_YDESC, expanded);
    set_integer(node, CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_LOWER_BANDWIDTH, 15);
    set_integer(node, CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_UPPER_BANDWIDTH, 0);
    set_integer(node, CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_AXIS, 2);
    set(node, CUDNN_ATTR_OPERATION_EXPAND_BAND_MATRIX_PAD_VALUE, CUDNN_TYPE_FLOAT, 1, &one);
    add_operation(&builder, node);
    add_matmul(&builder, expanded, MATRIX);
    run_graph(&builder);
}

static void graph_contract_band(cudnnHandle_t handle) {
    Builder builder = {.handle = handle};
    Backend product = add_matmul(&builder, add_tensor(&builder, MATRIX), made_virtual(MATRIX));
    Backend node = begin(CUDNN_BACKEND_OPERATION_CONTRACT_BAND_MATRIX_DESCRIPTOR);
    set_child(node, CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_XDESC, product);
    set_child(node, CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_YDESC,
              add_tensor(&builder, (Shape){CUDNN_DATA_HALF, .dims = {2, 128, 16}}));
    set_integer(node, CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_LOWER_BANDWIDTH, 15);
    set_integer(node, CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_UPPER_BANDWIDTH, 0);
    set_integer(node, CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_AXIS, 2);
    set_integer(node, CUDNN_ATTR_OPERATION_CONTRACT_BAND_MAX_TOKEN_VALUE, 128);
    set(node, CUDNN_ATTR_OPERATION_CONTRACT_BAND_MATRIX_PAD_VALUE, CUDNN_TYPE_FLOAT, 1, &one);
    add_operation(&builder, node);
    run_graph(&builder);
}

static void graph_quantize(cudnnHandle_t handle) {
    const Shape scales = {
        CUDNN_DATA_FP8_E8M0, {2, 128, 4}, .reordering = CUDNN_TENSOR_REORDERING_F8_128x4};
    Builder builder = {.handle = handle};
    Backend product = add_matmul(&builder, add_tensor(&builder, MATRIX), made_virtual(MATRIX));
    Backend node = begin(CUDNN_BACKEND_OPERATION_BLOCK_SCALE_QUANTIZE_DESCRIPTOR);
    set_child(node, CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_XDESC, product);
    set_child(node, CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_YDESC,
              add_tensor(&builder, (Shape){CUDNN_DATA_FP8_E4M3, .dims = {2, 128, 128}}));
    set_child(node, CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_SCALE_DESC,
              add_tensor(&builder, scales));
    set_enum(node, CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_MATH_PREC, CUDNN_TYPE_DATA_TYPE,
             CUDNN_DATA_FLOAT);
    set_enum(node, CUDNN_ATTR_OPERATION_BLOCK_SCALE_QUANTIZE_BLOCK_SIZE, CUDNN_TYPE_INT32, 32);
    add_operation(&builder, node);
    run_graph(&builder);
}

static void graph_attention_backward(cudnnHandle_t handle) {
    static const cudnnBackendAttributeName_t heads[] = {
        CUDNN_ATTR_OPERATION_SDPA_BWD_QDESC,  CUDNN_ATTR_OPERATION_SDPA_BWD_KDESC,
        CUDNN_ATTR_OPERATION_SDPA_BWD_VDESC,  CUDNN_ATTR_OPERATION_SDPA_BWD_ODESC,
        CUDNN_ATTR_OPERATION_SDPA_BWD_DQDESC, CUDNN_ATTR_OPERATION_SDPA_BWD_DKDESC,
        CUDNN_ATTR_OPERATION_SDPA_BWD_DVDESC, CUDNN_ATTR_OPERATION_SDPA_BWD_DODDESC,
    };
    Builder builder = {.handle = handle};
    Backend node = begin(CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR);
    for (size_t i = 0; i < sizeof heads / sizeof *heads; i++) {
        set_child(node, heads[i],
                  add_tensor(&builder, (Shape){CUDNN_DATA_HALF, .dims = {2, 2, 128, 64}}));
    }
    set_child(node, CUDNN_ATTR_OPERATION_SDPA_BWD_STATSDESC,
              add_tensor(&builder, (Shape){CUDNN_DATA_FLOAT, .dims = {2, 2, 128, 1}}));
    set_child(node, CUDNN_ATTR_OPERATION_SDPA_BWD_SCALEDESC,
              add_tensor(&builder, (Shape){CUDNN_DATA_FLOAT, .dims = {1, 1, 1, 1}}));
    add_operation(&builder, node);
    run_graph(&builder);
}

const Case graph_cases[] = {
    {"graph_elu", graph_elu},
    {"graph_softplus", graph_softplus},
    {"graph_swish", graph_swish},
    {"graph_reordered_filter", graph_reordered_filter},
    {"graph_average_backward", graph_average_backward},
    {"graph_maximum_backward", graph_maximum_backward},
    {"graph_signal", graph_signal},
    {"graph_expand_band", graph_expand_band},
    {"graph_contract_band", graph_contract_band},
    {"graph_quantize", graph_quantize},
    {"graph_attention_backward", graph_attention_backward},
    {NULL, NULL},
};
