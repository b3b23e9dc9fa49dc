#include "replay/reference/norms.h"

#include "replay/reference/reduction.h"

static RefId times(Builder *builder, RefId x, RefId y) {
    return build_binary(builder, REF_MUL, x, y);
}

// cuDNN may compute the variance as E[x^2] - E[x]^2, so the reference allows for that cancellation.
// It does not allow for a negative variance.
static Moments moments_of_means(Builder *builder, RefId mean, RefId mean_square, RefId epsilon) {
    RefId variance = mean != 0 ? build_binary(builder, REF_SUB, mean_square,
                                              build_unary(builder, REF_SQUARE, mean))
                               : mean_square;
    variance = build_curve(builder, REF_CLAMP, variance, 0, INFINITY, 0);
    RefId inverse = build_binary(builder, REF_INVERSE_DEVIATION, variance, epsilon);
    return (Moments){mean, variance, inverse};
}

Moments build_moments(Builder *builder, RefId x, RefShape shape, RefId epsilon, bool centres) {
    RefId mean = centres ? build_mean(builder, x, shape) : 0;
    RefId mean_square = build_mean(builder, build_unary(builder, REF_SQUARE, x), shape);
    return moments_of_means(builder, mean, mean_square, epsilon);
}

// As in an exponent, cuDNN may scale x and the mean before it subtracts them.
RefId build_normalized(Builder *builder, RefId x, Moments moments) {
    return times(builder, moments.mean != 0 ? build_exponent(builder, x, moments.mean) : x,
                 moments.inverse_deviation);
}

RefId build_norm_gradient(Builder *builder, RefId gradient, RefId normalized, Moments moments) {
    RefShape shape = shape_of(builder, moments.inverse_deviation);
    RefId slope = build_mean(builder, times(builder, gradient, normalized), shape);
    RefId rest = build_binary(builder, REF_SUB, gradient, times(builder, normalized, slope));
    if (moments.mean != 0) {
        rest = build_binary(builder, REF_SUB, rest, build_mean(builder, gradient, shape));
    }
    return times(builder, rest, moments.inverse_deviation);
}

RefId build_running_average(Builder *builder, RefId old, RefId latest, RefId factor) {
    RefId kept = times(builder, old, build_exponent(builder, build_constant(builder, 1), factor));
    return build_binary(builder, REF_ADD, kept, times(builder, latest, factor));
}

// The running variance is the unbiased one.
static RefId unbiased(Builder *builder, RefId variance, RefId count) {
    RefId fewer = build_binary(builder, REF_SUB, count, build_constant(builder, 1));
    return build_binary(builder, REF_DIV, times(builder, variance, count), fewer);
}

// The shape of the statistics, for a norm that has no tensor for them.
static RefShape statistics_shape(int64_t mode, RefShape x, RefShape scale) {
    for (int d = 0; d < x.rank; d++) {
        bool is_reduced = mode == API_BATCH_NORM      ? d != 1
                          : mode == API_INSTANCE_NORM ? d > 1
                                                      : d > 0 && scale.dims[d] > 1;
        x.dims[d] = is_reduced ? 1 : x.dims[d];
    }
    return x;
}

static void check_norm(Node node, int64_t mode, int peers) {
    if (node_integers(node, peers).count > 1) {
        builder_fail(node.builder, "its statistics include those of other GPUs");
    }
    if (mode == API_GROUP_NORM) {
        builder_fail(node.builder, "there is no reference for a group norm");
    }
}

static void update_running_statistics(Node node, RefId x, Moments moments) {
    Builder *builder = node.builder;
    if (node_tensor(node, OF(NORM_FWD_OUTPUT_RUNNING_MEAN_DESC)) == NULL) {
        return;
    }
    RefId factor = node_input(node, OF(NORM_FWD_EXP_AVG_FACTOR_DESC));
    RefId count =
        build_constant(builder, (double)shape_elements(shape_of(builder, x)) /
                                    (double)shape_elements(shape_of(builder, moments.mean)));
    RefId variance = unbiased(builder, moments.variance, count);
    node_output(node, OF(NORM_FWD_OUTPUT_RUNNING_MEAN_DESC),
                build_running_average(builder,
                                      node_input(node, OF(NORM_FWD_INPUT_RUNNING_MEAN_DESC)),
                                      moments.mean, factor));
    node_output(node, OF(NORM_FWD_OUTPUT_RUNNING_VAR_DESC),
                build_running_average(builder,
                                      node_input(node, OF(NORM_FWD_INPUT_RUNNING_VAR_DESC)),
                                      variance, factor));
}

void lower_norm_forward(Node node) {
    Builder *builder = node.builder;
    int64_t mode = node_integer(node, OF(NORM_FWD_MODE));
    bool trains = node_integer(node, OF(NORM_FWD_PHASE)) == API_NORM_FWD_TRAINING;
    bool has_statistics = node_tensor(node, OF(NORM_FWD_INV_VARIANCE_DESC)) != NULL;
    check_norm(node, mode, OF(NORM_FWD_PEER_STAT_DESCS));
    RefId x = node_input(node, OF(NORM_FWD_XDESC));
    RefId scale = node_input(node, OF(NORM_FWD_SCALE_DESC));
    RefId bias = node_input(node, OF(NORM_FWD_BIAS_DESC));
    Moments moments = {0};
    if (!trains && mode == API_BATCH_NORM) {
        moments.mean = node_input(node, OF(NORM_FWD_MEAN_DESC));
        moments.inverse_deviation = node_input(node, OF(NORM_FWD_INV_VARIANCE_DESC));
    } else if (!has_statistics && scale == 0) {
        builder_fail(builder, "nothing tells which axes its norm reduces");
    } else {
        RefShape shape =
            has_statistics ? node_shape(node, OF(NORM_FWD_INV_VARIANCE_DESC))
                           : statistics_shape(mode, shape_of(builder, x), shape_of(builder, scale));
        moments = build_moments(builder, x, shape, node_input(node, OF(NORM_FWD_EPSILON_DESC)),
                                mode != API_RMS_NORM);
    }
    RefId y = build_normalized(builder, x, moments);
    y = scale != 0 ? times(builder, y, scale) : y;
    node_output(node, OF(NORM_FWD_YDESC), bias != 0 ? build_binary(builder, REF_ADD, y, bias) : y);
    if (trains) {
        node_output(node, OF(NORM_FWD_MEAN_DESC), moments.mean);
        node_output(node, OF(NORM_FWD_INV_VARIANCE_DESC), moments.inverse_deviation);
        update_running_statistics(node, x, moments);
    }
}

// Gives the sum, or 0 if the operation has no such output.
static RefId output_sum(Node node, int attribute, RefId terms) {
    if (node_tensor(node, attribute) == NULL) {
        return 0;
    }
    RefId sum = build_atomic_sum(node.builder, terms, node_shape(node, attribute),
                                 node_type(node, attribute));
    node_output(node, attribute, sum);
    return sum;
}

void lower_norm_backward(Node node) {
    Builder *builder = node.builder;
    int64_t mode = node_integer(node, OF(NORM_BWD_MODE));
    check_norm(node, mode, OF(NORM_BWD_PEER_STAT_DESCS));
    RefId x = node_input(node, OF(NORM_BWD_XDESC));
    RefId dy = node_input(node, OF(NORM_BWD_DYDESC));
    RefId scale = node_input(node, OF(NORM_BWD_SCALE_DESC));
    Moments moments = {.mean = mode != API_RMS_NORM ? node_input(node, OF(NORM_BWD_MEAN_DESC)) : 0};
    moments.inverse_deviation = node_input(node, OF(NORM_BWD_INV_VARIANCE_DESC));
    if (moments.inverse_deviation == 0) {
        RefShape shape = statistics_shape(mode, shape_of(builder, x), shape_of(builder, scale));
        moments = build_moments(builder, x, shape, node_input(node, OF(NORM_BWD_EPSILON_DESC)),
                                mode != API_RMS_NORM);
    }
    RefId normalized = build_normalized(builder, x, moments);
    node_output(node, OF(NORM_BWD_DXDESC),
                build_norm_gradient(builder, scale != 0 ? times(builder, dy, scale) : dy,
                                    normalized, moments));
    output_sum(node, OF(NORM_BWD_DSCALE_DESC), times(builder, dy, normalized));
    output_sum(node, OF(NORM_BWD_DBIAS_DESC), dy);
}

void lower_statistics(Node node) {
    RefId x = node_input(node, OF(GENSTATS_XDESC));
    output_sum(node, OF(GENSTATS_SUMDESC), x);
    output_sum(node, OF(GENSTATS_SQSUMDESC), build_unary(node.builder, REF_SQUARE, x));
}

void lower_batch_norm_finalize(Node node) {
    Builder *builder = node.builder;
    if (node_integer(node, OF(BN_FINALIZE_STATS_MODE)) != API_BN_FINALIZE_STATISTICS_TRAINING) {
        builder_fail(builder, "there is no reference for finalizing a batch norm in inference");
    }
    RefId count = node_input(node, OF(BN_FINALIZE_ACCUM_COUNT_DESC));
    RefId mean =
        build_binary(builder, REF_DIV, node_input(node, OF(BN_FINALIZE_Y_SUM_DESC)), count);
    RefId mean_square =
        build_binary(builder, REF_DIV, node_input(node, OF(BN_FINALIZE_Y_SQ_SUM_DESC)), count);
    // Sums that no numbers can have give a negative variance, and then nothing is defined.
    RefId is_possible =
        build_binary(builder, REF_AT_LEAST, mean_square, build_unary(builder, REF_SQUARE, mean));
    mean_square = build_select(builder, is_possible, mean_square, build_constant(builder, NAN));
    Moments moments = moments_of_means(builder, mean, mean_square,
                                       node_input(node, OF(BN_FINALIZE_EPSILON_DESC)));
    RefId scale =
        times(builder, node_input(node, OF(BN_FINALIZE_SCALE_DESC)), moments.inverse_deviation);
    RefId bias = node_input(node, OF(BN_FINALIZE_BIAS_DESC));
    node_output(node, OF(BN_FINALIZE_SAVED_MEAN_DESC), mean);
    node_output(node, OF(BN_FINALIZE_SAVED_INV_STD_DESC), moments.inverse_deviation);
    node_output(node, OF(BN_FINALIZE_EQ_SCALE_DESC), scale);
    node_output(node, OF(BN_FINALIZE_EQ_BIAS_DESC),
                build_binary(builder, REF_SUB, bias, times(builder, mean, scale)));
    if (node_tensor(node, OF(BN_FINALIZE_UPDATED_RUNNING_MEAN_DESC)) != NULL) {
        RefId factor = node_input(node, OF(BN_FINALIZE_EXP_AVERATE_FACTOR_DESC));
        RefId old_mean = node_input(node, OF(BN_FINALIZE_PREV_RUNNING_MEAN_DESC));
        RefId old_variance = node_input(node, OF(BN_FINALIZE_PREV_RUNNING_VAR_DESC));
        node_output(node, OF(BN_FINALIZE_UPDATED_RUNNING_MEAN_DESC),
                    build_running_average(builder, old_mean, mean, factor));
        node_output(node, OF(BN_FINALIZE_UPDATED_RUNNING_VAR_DESC),
                    build_running_average(builder, old_variance,
                                          unbiased(builder, moments.variance, count), factor));
    }
}

// The gradient of x is eq_dy_scale * dy + eq_x_scale * x + eq_bias.
void lower_batch_norm_weights(Node node) {
    Builder *builder = node.builder;
    RefId x = node_input(node, OF(BN_BWD_WEIGHTS_X_DESC));
    RefId dy = node_input(node, OF(BN_BWD_WEIGHTS_DY_DESC));
    Moments moments = {.mean = node_input(node, OF(BN_BWD_WEIGHTS_MEAN_DESC))};
    moments.inverse_deviation = node_input(node, OF(BN_BWD_WEIGHTS_INVSTD_DESC));
    RefId of_scale = output_sum(node, OF(BN_BWD_WEIGHTS_DBN_SCALE_DESC),
                                times(builder, dy, build_normalized(builder, x, moments)));
    RefId of_bias = output_sum(node, OF(BN_BWD_WEIGHTS_DBN_BIAS_DESC), dy);
    RefId dy_scale = times(builder, node_input(node, OF(BN_BWD_WEIGHTS_BN_SCALE_DESC)),
                           moments.inverse_deviation);
    RefId share = build_scaled(builder, dy_scale,
                               -(double)shape_elements(shape_of(builder, moments.mean)) /
                                   (double)shape_elements(shape_of(builder, x)));
    RefId x_scale = times(builder, times(builder, share, of_scale), moments.inverse_deviation);
    RefId of_mean = times(builder, x_scale, moments.mean);
    node_output(node, OF(BN_BWD_WEIGHTS_EQ_DY_SCALE_DESC), dy_scale);
    node_output(node, OF(BN_BWD_WEIGHTS_EQ_X_SCALE_DESC), x_scale);
    node_output(node, OF(BN_BWD_WEIGHTS_EQ_BIAS),
                build_binary(builder, REF_SUB, times(builder, share, of_bias), of_mean));
}
