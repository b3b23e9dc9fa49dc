// Normalisation with an addition and an activation fused in, and divisive normalisation.
#include "tests/programs/cases.h"

static const double EPSILON = 1e-5;

typedef struct {
    cudnnTensorDescriptor_t x, channels;
    cudnnActivationDescriptor_t relu;
    void *mean, *inverse_variance;
} Layer;

static Layer layer_new(void) {
    return (Layer){tensor_4d(CUDNN_TENSOR_NHWC, CUDNN_DATA_HALF, 4, 32, 8, 8),
                   tensor_4d(CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 32, 1, 1),
                   activation(CUDNN_ACTIVATION_RELU), buffer(), buffer()};
}

static void fused_batch_norm(cudnnHandle_t handle) {
    const cudnnBatchNormMode_t mode = CUDNN_BATCHNORM_SPATIAL_PERSISTENT;
    const cudnnBatchNormOps_t ops = CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION;
    Layer layer = layer_new();
    cudnnTensorDescriptor_t x = layer.x;
    size_t forward = 0;
    size_t backward = 0;
    size_t reserved = 0;
    CHECK(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
        handle, mode, ops, x, x, x, layer.channels, layer.relu, &forward));
    CHECK(cudnnGetBatchNormalizationBackwardExWorkspaceSize(handle, mode, ops, x, x, x, x, x,
                                                            layer.channels, layer.relu, &backward));
    CHECK(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, mode, ops, layer.relu, x,
                                                               &reserved));
    void *reserve = device_zeros(reserved);
    CHECK(cudnnBatchNormalizationForwardTrainingEx(
        handle, mode, ops, &one, &zero, x, buffer(), x, buffer(), x, buffer(), layer.channels,
        buffer(), buffer(), 0.1, buffer(), buffer(), EPSILON, layer.mean, layer.inverse_variance,
        layer.relu, device_zeros(forward), forward, reserve, reserved));
    CHECK(cudnnBatchNormalizationBackwardEx(
        handle, mode, ops, &one, &zero, &one, &zero, x, buffer(), x, buffer(), x, buffer(), x,
        buffer(), x, buffer(), layer.channels, buffer(), buffer(), buffer(), buffer(), EPSILON,
        layer.mean, layer.inverse_variance, layer.relu, device_zeros(backward), backward, reserve,
        reserved));
}

static void fused_normalization(cudnnHandle_t handle) {
    const cudnnNormMode_t mode = CUDNN_NORM_PER_CHANNEL;
    const cudnnNormOps_t ops = CUDNN_NORM_OPS_NORM_ADD_ACTIVATION;
    const cudnnNormAlgo_t algorithm = CUDNN_NORM_ALGO_PERSIST;
    Layer layer = layer_new();
    cudnnTensorDescriptor_t x = layer.x;
    cudnnTensorDescriptor_t channels = layer.channels;
    size_t forward = 0;
    size_t backward = 0;
    size_t reserved = 0;
    CHECK(cudnnGetNormalizationForwardTrainingWorkspaceSize(
        handle, mode, ops, algorithm, x, x, x, channels, layer.relu, channels, &forward, 1));
    CHECK(cudnnGetNormalizationBackwardWorkspaceSize(handle, mode, ops, algorithm, x, x, x, x, x,
                                                     channels, layer.relu, channels, &backward, 1));
    CHECK(cudnnGetNormalizationTrainingReserveSpaceSize(handle, mode, ops, algorithm, layer.relu, x,
                                                        &reserved, 1));
    void *reserve = device_zeros(reserved);
    CHECK(cudnnNormalizationForwardTraining(
        handle, mode, ops, algorithm, &one, &zero, x, buffer(), channels, buffer(), buffer(), 0.1,
        channels, buffer(), buffer(), EPSILON, layer.mean, layer.inverse_variance, layer.relu, x,
        buffer(), x, buffer(), device_zeros(forward), forward, reserve, reserved, 1));
    CHECK(cudnnNormalizationBackward(handle, mode, ops, algorithm, &one, &zero, &one, &zero, x,
                                     buffer(), x, buffer(), x, buffer(), x, buffer(), x, buffer(),
                                     channels, buffer(), buffer(), buffer(), buffer(), EPSILON,
                                     channels, layer.mean, layer.inverse_variance, layer.relu,
                                     device_zeros(backward), backward, reserve, reserved, 1));
}

static void divisive_backward(cudnnHandle_t handle) {
    cudnnTensorDescriptor_t x = tensor_4d(CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 4, 16, 16);
    cudnnLRNDescriptor_t window = NULL;
    CHECK(cudnnCreateLRNDescriptor(&window));
    CHECK(cudnnDivisiveNormalizationBackward(handle, window, CUDNN_DIVNORM_PRECOMPUTED_MEANS, &one,
                                             x, buffer(), buffer(), buffer(), buffer(), buffer(),
                                             &zero, x, buffer(), buffer()));
}

const Case normalization_cases[] = {
    {"fused_batch_norm", fused_batch_norm},
    {"fused_normalization", fused_normalization},
    {"divisive_backward", divisive_backward},
    {NULL, NULL},
};
