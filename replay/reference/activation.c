#include "replay/reference/activation.h"

#include "replay/reference/arguments.h"
#include "replay/reference/settings.h"
#include "replay/reference/steps.h"

static double coefficient(Builder *builder) {
    double coef = setting_real(builder, "activationDesc.coef");
    return builder->compute_type == REF_DOUBLE ? coef : (float)coef;
}

RefId build_legacy_activation(Builder *builder, RefId x) {
    switch (setting_integer(builder, "activationDesc.mode", -1)) {
    case API_ACTIVATION_SIGMOID:
        return build_unary(builder, REF_SIGMOID, x);
    case API_ACTIVATION_RELU:
        return build_curve(builder, REF_RELU, x, 0, INFINITY, 0);
    case API_ACTIVATION_TANH:
        return build_unary(builder, REF_TANH, x);
    case API_ACTIVATION_CLIPPED_RELU:
        return coefficient(builder) >= 0
                   ? build_curve(builder, REF_RELU, x, 0, coefficient(builder), 0)
                   : builder_fail(builder, "its ReLU is clipped below 0");
    case API_ACTIVATION_ELU:
        return build_curve(builder, REF_ELU, x, coefficient(builder), 0, 0);
    case API_ACTIVATION_IDENTITY:
        return x;
    case API_ACTIVATION_SWISH:
        return build_curve(builder, REF_SWISH, x, 1, 0, 0);
    default:
        return builder_fail(builder, "its activation is not known");
    }
}

static RefId relu_slope(Builder *builder, RefId x, RefId y, double clip) {
    RefId of_x = build_curve(builder, REF_RELU_SLOPE, x, 0, clip, 0);
    RefId of_y = build_curve(builder, REF_RELU_SLOPE, y, 0, clip, 0);
    // A y that lies at the clip is no kink: x says that the slope is 0.
    RefId is_clipped = build_binary(builder, REF_EQUAL, y, build_constant(builder, clip));
    return build_either(builder, of_x,
                        build_select(builder, is_clipped, build_constant(builder, 0), of_y));
}

static RefId elu_slope(Builder *builder, RefId x, RefId y) {
    RefId zero = build_constant(builder, 0);
    RefId one = build_constant(builder, 1);
    RefId below = build_binary(builder, REF_ADD, y, build_parameter(builder, coefficient(builder)));
    RefId slope = build_curve(builder, REF_ELU_SLOPE, x, coefficient(builder), 0, 0);
    RefId by_x = build_select(builder, build_binary(builder, REF_AT_LEAST, x, zero), one, below);
    RefId by_y = build_select(builder, build_binary(builder, REF_GREATER, y, zero), one, below);
    return build_either(builder, build_either(builder, slope, by_x), by_y);
}

RefId build_legacy_slope(Builder *builder, RefId x, RefId y) {
    RefId one = build_constant(builder, 1);
    RefId rest = build_exponent(builder, one, y);
    switch (setting_integer(builder, "activationDesc.mode", -1)) {
    case API_ACTIVATION_SIGMOID:
        return build_binary(builder, REF_MUL, y, rest);
    case API_ACTIVATION_RELU:
        return relu_slope(builder, x, y, INFINITY);
    case API_ACTIVATION_TANH:
        return build_exponent(builder, one, build_unary(builder, REF_SQUARE, y));
    case API_ACTIVATION_CLIPPED_RELU:
        return relu_slope(builder, x, y, coefficient(builder));
    case API_ACTIVATION_ELU:
        return elu_slope(builder, x, y);
    case API_ACTIVATION_IDENTITY:
        return one;
    case API_ACTIVATION_SWISH: {
        RefId share = build_binary(builder, REF_MUL, build_unary(builder, REF_SIGMOID, x), rest);
        return build_either(builder, build_curve(builder, REF_SWISH_SLOPE, x, 1, 0, 0),
                            build_binary(builder, REF_ADD, y, share));
    }
    default:
        return builder_fail(builder, "its activation is not known");
    }
}

void lower_activation_forward(Builder *builder) {
    compute_as_for(builder, argument_tensor(builder, "srcData"));
    RefId y = build_legacy_activation(builder, build_argument(builder, "srcData"));
    build_blended_output(builder, "destData", y, "alpha", "beta");
}

void lower_activation_backward(Builder *builder) {
    compute_as_for(builder, argument_tensor(builder, "dyData"));
    RefId x = build_argument(builder, "xData");
    RefId slope = build_legacy_slope(builder, x, build_argument(builder, "yData"));
    RefId dx = build_binary(builder, REF_MUL, build_argument(builder, "dyData"), slope);
    build_blended_output(builder, "dxData", dx, "alpha", "beta");
}

// The shape of a sum over what one softmax covers.
static RefShape softmax_sums(Builder *builder, RefShape shape) {
    bool by_channel = setting_integer(builder, "mode", 0) == API_SOFTMAX_MODE_CHANNEL;
    for (int d = 1; d < (by_channel ? 2 : REF_RANK); d++) {
        shape.dims[d] = 1;
    }
    return shape;
}

static RefId softmax(Builder *builder, int64_t algorithm) {
    RefTensor tensor = argument_tensor(builder, "srcData");
    compute_as_for(builder, tensor);
    RefShape sums = softmax_sums(builder, tensor.shape);
    RefId x = build_input(builder, tensor);
    // The fast algorithm does not subtract the maximum, so it may overflow where the others do not.
    if (algorithm != API_SOFTMAX_FAST) {
        x = build_exponent(builder, x, build_reduce(builder, REF_MAX, x, sums));
    }
    RefId powers = build_unary(builder, REF_EXP, x);
    RefId sum = build_reduce(builder, REF_ADD, powers, sums);
    // A kernel may keep its intermediate results in y.
    return algorithm == API_SOFTMAX_LOG
               ? build_exponent(builder, build_rounded(builder, x, tensor.type),
                                build_unary(builder, REF_LOG, sum))
               : build_binary(builder, REF_MUL, build_rounded(builder, powers, tensor.type),
                              build_unary(builder, REF_RECIPROCAL, sum));
}

void lower_softmax_forward(Builder *builder) {
    RefId y = softmax(builder, setting_integer(builder, "algorithm", 0));
    build_blended_output(builder, "destData", y, "alpha", "beta");
}

void lower_softmax_backward(Builder *builder) {
    RefTensor tensor = argument_tensor(builder, "srcData");
    compute_as_for(builder, tensor);
    RefShape sums = softmax_sums(builder, tensor.shape);
    RefId y = build_input(builder, tensor);
    RefId dy = build_argument(builder, "srcDiffData");
    RefId dx = 0;
    if (setting_integer(builder, "algorithm", 0) == API_SOFTMAX_LOG) {
        RefId sum = build_reduce(builder, REF_ADD, dy, sums);
        dx = build_exponent(builder, dy,
                            build_binary(builder, REF_MUL, build_unary(builder, REF_EXP, y), sum));
    } else {
        RefId sum = build_reduce(builder, REF_ADD, build_binary(builder, REF_MUL, y, dy), sums);
        dx = build_binary(builder, REF_MUL, y, build_exponent(builder, dy, sum));
    }
    build_blended_output(builder, "destDiffData", dx, "alpha", "beta");
}

void restore_activation_result(Builder *builder) {
    build_output(builder, argument_tensor(builder, "yData"),
                 build_legacy_activation(builder, build_argument(builder, "xData")));
}

void restore_softmax_result(Builder *builder) {
    RefId y = softmax(builder, setting_integer(builder, "algorithm", 0) == API_SOFTMAX_LOG
                                   ? API_SOFTMAX_LOG
                                   : API_SOFTMAX_ACCURATE);
    build_output(builder, argument_tensor(builder, "srcData"), y);
}
