#include "model/api/operations.h"

#include "base/memory.h"
#include "model/api/constants.h"

// clang-format off
#define OPERATION(name, operation_kind) \
    .logged = "CUDNN_BACKEND_OPERATION_" #name "_DESCRIPTOR", \
    .type = API_BACKEND_OPERATION_##name##_DESCRIPTOR, .kind = (operation_kind)
#define INNER(name, attribute, tree_name) \
    .inner_tree = (tree_name), .inner_type = API_BACKEND_##name##_DESCRIPTOR, \
    .inner_attribute = API_ATTR_OPERATION_##attribute
#define ATTRIBUTES(...) \
    .attributes = (const ApiAttribute[]){__VA_ARGS__}, \
    .attribute_count = sizeof((const ApiAttribute[]){__VA_ARGS__}) / sizeof(ApiAttribute)

#define ROW(attribute_kind, name, type_name, tree_name, json_name, ...) \
    {ATTRIBUTE_##attribute_kind, API_ATTR_##name, API_TYPE_##type_name, tree_name, json_name, \
     __VA_ARGS__}
#define TENSOR(name, tree, json, ...) \
    ROW(TENSOR, OPERATION_##name, BACKEND_DESCRIPTOR, tree, json, __VA_ARGS__)
#define IN(name, tree, json) TENSOR(name, tree, json, .role = ROLE_INPUT)
#define OUT(name, tree, json) TENSOR(name, tree, json, .role = ROLE_OUTPUT)
#define REAL(name, tree, json) ROW(REAL, OPERATION_##name, DOUBLE, tree, json, .inner = false)
#define INNER_INTEGER(name, type, tree, json) ROW(INTEGER, name, type, tree, json, .inner = true)
#define INNER_REAL(name, tree, json) ROW(REAL, name, DOUBLE, tree, json, .inner = true)
#define INNER_INTEGERS(name, type, tree, json) ROW(INTEGERS, name, type, tree, json, .inner = true)

#define CONVOLUTION(direction) \
    INNER_INTEGER(CONVOLUTION_COMP_TYPE, DATA_TYPE, "computeType|dataType", "mathPrec"), \
    INNER_INTEGER(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, "mode", "mode"), \
    ROW(INTEGERS, CONVOLUTION_PRE_PADDINGS, INT64, "lowerPadA|padLowerA|padA", "pad_lower|pad", \
        .inner = true, .count_id = API_ATTR_CONVOLUTION_SPATIAL_DIMS), \
    INNER_INTEGERS(CONVOLUTION_POST_PADDINGS, INT64, "upperPadA|padUpperA|padA", "pad_upper|pad"), \
    INNER_INTEGERS(CONVOLUTION_FILTER_STRIDES, INT64, "strideA", "stride"), \
    INNER_INTEGERS(CONVOLUTION_DILATIONS, INT64, "dilationA", "dilation"), \
    REAL(CONVOLUTION_##direction##_ALPHA, "alpha", "alpha"), \
    REAL(CONVOLUTION_##direction##_BETA, "beta", "beta")

static const ApiOperation rows[] = {
    {OPERATION(CONVOLUTION_FORWARD, "convolution_forward"),
     INNER(CONVOLUTION, CONVOLUTION_FORWARD_CONV_DESC, "convDesc"),
     ATTRIBUTES(IN(CONVOLUTION_FORWARD_X, "xDesc", "X"),
                IN(CONVOLUTION_FORWARD_W, "wDesc", "W"),
                OUT(CONVOLUTION_FORWARD_Y, "yDesc", "Y"),
                CONVOLUTION(FORWARD))},
    {OPERATION(CONVOLUTION_BACKWARD_DATA, "convolution_backward_data"),
     INNER(CONVOLUTION, CONVOLUTION_BWD_DATA_CONV_DESC, "convDesc"),
     ATTRIBUTES(OUT(CONVOLUTION_BWD_DATA_DX, "dxDesc", "dX"),
                IN(CONVOLUTION_BWD_DATA_W, "wDesc", "W"),
                IN(CONVOLUTION_BWD_DATA_DY, "dyDesc", "dY"),
                CONVOLUTION(BWD_DATA))},
    {OPERATION(CONVOLUTION_BACKWARD_FILTER, "convolution_backward_filter"),
     INNER(CONVOLUTION, CONVOLUTION_BWD_FILTER_CONV_DESC, "convDesc"),
     ATTRIBUTES(IN(CONVOLUTION_BWD_FILTER_X, "xDesc", "X"),
                OUT(CONVOLUTION_BWD_FILTER_DW, "dwDesc", "dW"),
                IN(CONVOLUTION_BWD_FILTER_DY, "dyDesc", "dY"),
                CONVOLUTION(BWD_FILTER))},
    {OPERATION(POINTWISE, "pointwise"),
     INNER(POINTWISE, POINTWISE_PW_DESCRIPTOR, "pwDesc"),
     ATTRIBUTES(INNER_INTEGER(POINTWISE_MODE, POINTWISE_MODE, "mode", "pointwiseMode"),
                INNER_INTEGER(POINTWISE_MATH_PREC, DATA_TYPE, "mathPrec", "mathPrec"),
                INNER_INTEGER(POINTWISE_NAN_PROPAGATION, NAN_PROPOGATION, "nanOpt", NULL),
                INNER_INTEGER(POINTWISE_AXIS, INT64, NULL, "axis"),
                INNER_REAL(POINTWISE_RELU_LOWER_CLIP, "ReluLowerClip", "lowerClip"),
                INNER_REAL(POINTWISE_RELU_UPPER_CLIP, "ReluUpperClip", "upperClip"),
                INNER_REAL(POINTWISE_RELU_LOWER_CLIP_SLOPE, "ReluLowerClipSlope", "lowerClipSlope"),
                IN(POINTWISE_XDESC, "xDesc", "X"),
                IN(POINTWISE_BDESC, "bDesc", "B"),
                IN(POINTWISE_TDESC, "tDesc", "T"),
                IN(POINTWISE_DYDESC, "dyDesc", "dY"),
                OUT(POINTWISE_YDESC, "yDesc", "Y"),
                OUT(POINTWISE_DXDESC, "dxDesc", "dX"),
                REAL(POINTWISE_ALPHA1, "alpha1", "alpha1"),
                REAL(POINTWISE_ALPHA2, "alpha2", "alpha2"))},
};
// clang-format on

const ApiOperation *api_operation_at(size_t index) {
    return index < COUNT_OF(rows) ? &rows[index] : NULL;
}

const ApiOperation *api_operation(Slice logged) {
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (slice_is(logged, rows[i].logged)) {
            return &rows[i];
        }
    }
    return NULL;
}
