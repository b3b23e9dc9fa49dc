#include "replay/reference/batch_norm.h"

#include "replay/reference/activation.h"
#include "replay/reference/arguments.h"
#include "replay/reference/norms.h"
#include "replay/reference/settings.h"
#include "replay/reference/steps.h"

#define SCALE "bnScaleData|normScaleData"
#define BIAS "bnBiasData|normBiasData"

// The shape of the scale says which axes share statistics, so the mode is not needed.
typedef struct {
    Builder *builder;
    RefType type;
    RefId x, scale;
    RefShape shape;
    int64_t fusion; // a cudnnBatchNormOps_t; cudnnNormOps_t has the same numbers
    RefId mean, variance, centred, inverse;
} BatchNorm;

static int64_t fusion_of(const Builder *builder) {
    return setting_integer(builder, "bnOps", setting_integer(builder, "normOps", 0));
}

static BatchNorm read_batch_norm(Builder *builder) {
    RefTensor x = argument_tensor(builder, "xData");
    compute_as_for(builder, x);
    BatchNorm norm = {builder, x.type, .x = build_input(builder, x)};
    norm.scale = build_argument(builder, SCALE);
    norm.shape = shape_of(builder, norm.scale);
    norm.fusion = fusion_of(builder);
    if (setting_integer(builder, "groupCnt", 1) != 1) {
        builder_fail(builder, "cuDNN does not define a normalisation with several groups");
    }
    return norm;
}

// cuDNN may scale x and the mean separately, which build_exponent allows for.
static void centre(BatchNorm *norm, RefId mean) {
    norm->mean = mean;
    norm->centred = build_exponent(norm->builder, norm->x, mean);
}

static RefId epsilon_of(Builder *builder) {
    return build_parameter(builder, setting_real(builder, "epsilon"));
}

static void measure(BatchNorm *norm) {
    Builder *builder = norm->builder;
    Moments moments = build_moments(builder, norm->x, norm->shape, epsilon_of(builder), true);
    centre(norm, moments.mean);
    norm->variance = moments.variance;
    norm->inverse = moments.inverse_deviation;
}

static RefId before_activation(const BatchNorm *norm) {
    Builder *builder = norm->builder;
    RefId factor = build_binary(builder, REF_MUL, norm->scale, norm->inverse);
    RefId y = build_binary(builder, REF_MUL, norm->centred, factor);
    y = build_binary(builder, REF_ADD, y, build_argument(builder, BIAS));
    if (norm->fusion != API_BATCHNORM_OPS_BN) {
        y = build_rounded(builder, y, norm->type);
    }
    return norm->fusion == API_BATCHNORM_OPS_BN_ADD_ACTIVATION
               ? build_binary(builder, REF_ADD, y, build_argument(builder, "zData"))
               : y;
}

static void refuse_fused_blending(const BatchNorm *norm, const char *alpha, const char *beta) {
    Builder *builder = norm->builder;
    if (norm->fusion != API_BATCHNORM_OPS_BN &&
        (setting_real(builder, alpha) != 1 || setting_real(builder, beta) != 0)) {
        builder_fail(builder, "cuDNN does not say whether %s and %s come before its activation",
                     alpha, beta);
    }
}

static void write_y(const BatchNorm *norm) {
    Builder *builder = norm->builder;
    RefId y = before_activation(norm);
    if (norm->fusion != API_BATCHNORM_OPS_BN) {
        y = build_legacy_activation(builder, y);
    }
    refuse_fused_blending(norm, "alpha", "beta");
    build_blended_output(builder, "yData", y, "alpha", "beta");
}

void lower_batch_norm_inference(Builder *builder) {
    BatchNorm norm = read_batch_norm(builder);
    centre(&norm, build_argument(builder, "estimatedMean"));
    RefId variance = build_argument(builder, "estimatedInvVariance|estimatedVariance");
    norm.inverse = build_binary(builder, REF_INVERSE_DEVIATION, variance, epsilon_of(builder));
    write_y(&norm);
}

static void update_running(Builder *builder, const char *name, RefId value, double correction) {
    if (argument_buffer(builder, name) == NO_INDEX) {
        return;
    }
    RefId share = build_parameter(builder, setting_real(builder, "exponentialAverageFactor"));
    RefTensor tensor = argument_tensor(builder, name);
    value = build_binary(builder, REF_MUL, value, build_parameter(builder, correction));
    build_output(builder, tensor,
                 build_running_average(builder, build_input(builder, tensor), value, share));
}

static double batch_count(const BatchNorm *norm) {
    return (double)shape_elements(shape_of(norm->builder, norm->x)) /
           (double)shape_elements(norm->shape);
}

static bool has_buffers(const Builder *builder, const char *one, const char *other) {
    return argument_buffer(builder, one) != NO_INDEX && argument_buffer(builder, other) != NO_INDEX;
}

void lower_batch_norm_forward(Builder *builder) {
    BatchNorm norm = read_batch_norm(builder);
    measure(&norm);
    write_y(&norm);
    double count = batch_count(&norm);
    update_running(builder, "resultRunningMeanData", norm.mean, 1);
    update_running(builder, "resultRunningVarianceData", norm.variance,
                   count > 1 ? count / (count - 1) : NAN);
    if (has_buffers(builder, "saveMean", "saveInvVariance")) {
        build_output(builder, argument_tensor(builder, "saveMean"), norm.mean);
        build_output(builder, argument_tensor(builder, "saveInvVariance"), norm.inverse);
    }
}

// cuDNN takes the activation's slope from y, from x, or from a mask in the reserve space. Where y
// and x disagree, either slope is accepted.
static RefId gradient_before_activation(const BatchNorm *norm, RefId dy) {
    Builder *builder = norm->builder;
    bool adds = norm->fusion == API_BATCHNORM_OPS_BN_ADD_ACTIVATION;
    if (adds && argument_buffer(builder, "zData") == NO_INDEX) {
        return builder_fail(builder, "its result depends on the z of its forward call");
    }
    refuse_fused_blending(norm, "alphaDataDiff", "betaDataDiff");
    RefId x = before_activation(norm);
    RefId y = argument_buffer(builder, "yData") != NO_INDEX ? build_argument(builder, "yData")
                                                            : build_legacy_activation(builder, x);
    dy = build_binary(builder, REF_MUL, dy, build_legacy_slope(builder, x, y));
    if (adds) {
        build_output(builder, argument_tensor(builder, "dzData"), dy);
    }
    return dy;
}

void lower_batch_norm_backward(Builder *builder) {
    BatchNorm norm = read_batch_norm(builder);
    if (has_buffers(builder, "savedMean", "savedInvVariance")) {
        centre(&norm, build_argument(builder, "savedMean"));
        norm.inverse = build_argument(builder, "savedInvVariance");
    } else {
        measure(&norm);
    }
    RefId dy = build_argument(builder, "dyData");
    if (norm.fusion != API_BATCHNORM_OPS_BN) {
        dy = gradient_before_activation(&norm, dy);
    }
    RefId dbias = build_reduce(builder, REF_ADD, dy, norm.shape);
    RefId products = build_binary(builder, REF_MUL, dy, norm.centred);
    RefId dscale = build_binary(builder, REF_MUL, norm.inverse,
                                build_reduce(builder, REF_ADD, products, norm.shape));
    RefId share = build_parameter(builder, 1 / batch_count(&norm));
    RefId slope =
        build_binary(builder, REF_MUL, dscale, build_binary(builder, REF_MUL, norm.inverse, share));
    // The textbook formula has one more term, which is 0 if the saved mean is the mean of x.
    RefId drift =
        build_binary(builder, REF_SUB, build_mean(builder, norm.x, norm.shape), norm.mean);
    RefId offset = build_binary(builder, REF_WIDEN, build_binary(builder, REF_MUL, dbias, share),
                                build_binary(builder, REF_MUL, drift, slope));
    RefId dx = build_exponent(builder, dy, offset);
    dx = build_exponent(builder, dx, build_binary(builder, REF_MUL, norm.centred, slope));
    dx = build_binary(builder, REF_MUL, dx,
                      build_binary(builder, REF_MUL, norm.scale, norm.inverse));
    build_blended_output(builder, "dxData", dx, "alphaDataDiff", "betaDataDiff");
    build_blended_output(builder, "dBnScaleData|dNormScaleData", dscale, "alphaParamDiff",
                         "betaParamDiff");
    build_blended_output(builder, "dBnBiasData|dNormBiasData", dbias, "alphaParamDiff",
                         "betaParamDiff");
}
