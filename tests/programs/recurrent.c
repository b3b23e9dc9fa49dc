// The kinds of RNN that the PyTorch workloads do not have.
#include "tests/programs/cases.h"

enum { STEPS = 6, BATCH = 4, INPUT = 16, HIDDEN = 32, LAYERS = 2 };

// Zeroed, it is a ReLU network on packed sequences, in training.
typedef struct {
    cudnnRNNMode_t cell;
    cudnnRNNAlgo_t algorithm;
    int projection;
    float dropout;
    bool bidirectional, padded, clipped, inference, equal_lengths;
} Network;

static cudnnRNNDataDescriptor_t sequences(const Network *network, const int *lengths, int width) {
    cudnnRNNDataDescriptor_t data = NULL;
    float fill = -1;
    CHECK(cudnnCreateRNNDataDescriptor(&data));
    CHECK(cudnnSetRNNDataDescriptor(data, CUDNN_DATA_FLOAT,
                                    network->padded ? CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED
                                                    : CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                                    STEPS, BATCH, width, lengths, network->padded ? &fill : NULL));
    return data;
}

static cudnnRNNDescriptor_t describe(cudnnHandle_t handle, const Network *network, int output) {
    cudnnRNNDescriptor_t rnn = NULL;
    CHECK(cudnnCreateRNNDescriptor(&rnn));
    CHECK(cudnnSetRNNDescriptor_v8(
        rnn, network->algorithm, network->cell, CUDNN_RNN_DOUBLE_BIAS,
        network->bidirectional ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT,
        CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH, INPUT, HIDDEN, output, LAYERS,
        dropout(handle, network->dropout), network->padded ? CUDNN_RNN_PADDED_IO_ENABLED : 0));
    if (network->clipped) {
        CHECK(cudnnRNNSetClip_v9(rnn, CUDNN_RNN_CLIP_MINMAX, -0.5, 0.75));
    }
    if (network->algorithm == CUDNN_RNN_ALGO_PERSIST_DYNAMIC) {
        CHECK(cudnnBuildRNNDynamic(handle, rnn, BATCH));
    }
    return rnn;
}

static void run(cudnnHandle_t handle, Network network) {
    static const int ragged[BATCH] = {STEPS, 5, 3, 1};
    static const int equal[BATCH] = {STEPS, STEPS, STEPS, STEPS};
    const int *lengths = network.equal_lengths ? equal : ragged;
    int output = network.projection > 0 ? network.projection : HIDDEN;
    int directions = network.bidirectional ? 2 : 1;
    cudnnForwardMode_t mode =
        network.inference ? CUDNN_FWD_MODE_INFERENCE : CUDNN_FWD_MODE_TRAINING;
    cudnnRNNDescriptor_t rnn = describe(handle, &network, output);
    cudnnRNNDataDescriptor_t x = sequences(&network, lengths, INPUT);
    cudnnRNNDataDescriptor_t y = sequences(&network, lengths, output * directions);
    cudnnTensorDescriptor_t h = tensor_3d(CUDNN_DATA_FLOAT, LAYERS * directions, BATCH, output);
    cudnnTensorDescriptor_t c = tensor_3d(CUDNN_DATA_FLOAT, LAYERS * directions, BATCH, HIDDEN);
    size_t weights = 0;
    size_t work = 0;
    size_t reserved = 0;
    CHECK(cudnnGetRNNWeightSpaceSize(handle, rnn, &weights));
    CHECK(cudnnGetRNNTempSpaceSizes(handle, rnn, mode, x, &work, &reserved));
    const int32_t *on_device = device_copy(lengths, sizeof equal);
    void *workspace = device_zeros(work);
    void *reserve = device_zeros(reserved);
    CHECK(cudnnRNNForward(handle, rnn, mode, on_device, x, buffer(), y, buffer(), h, buffer(),
                          buffer(), c, buffer(), buffer(), weights, buffer(), work, workspace,
                          reserved, reserve));
    if (network.inference) {
        return;
    }
    CHECK(cudnnRNNBackwardData_v8(handle, rnn, on_device, y, buffer(), buffer(), x, buffer(), h,
                                  buffer(), buffer(), buffer(), c, buffer(), buffer(), buffer(),
                                  weights, buffer(), work, workspace, reserved, reserve));
    CHECK(cudnnRNNBackwardWeights_v8(handle, rnn, CUDNN_WGRAD_MODE_ADD, on_device, x, buffer(), h,
                                     buffer(), y, buffer(), weights, buffer(), work, workspace,
                                     reserved, reserve));
}

static void relu_with_dropout(cudnnHandle_t handle) {
    run(handle, (Network){CUDNN_RNN_RELU, .dropout = 0.25F});
}

static void tanh_padded(cudnnHandle_t handle) {
    run(handle, (Network){CUDNN_RNN_TANH, .bidirectional = true, .padded = true});
}

static void lstm_projected(cudnnHandle_t handle) {
    run(handle, (Network){CUDNN_LSTM, .projection = 8, .clipped = true});
}

static void gru_inference(cudnnHandle_t handle) {
    run(handle, (Network){CUDNN_GRU, .inference = true});
}

static void lstm_persistent(cudnnHandle_t handle) {
    run(handle, (Network){CUDNN_LSTM, CUDNN_RNN_ALGO_PERSIST_STATIC, .equal_lengths = true});
}

static void lstm_compiled(cudnnHandle_t handle) {
    run(handle, (Network){CUDNN_LSTM, CUDNN_RNN_ALGO_PERSIST_DYNAMIC, .equal_lengths = true});
}

const Case recurrent_cases[] = {
    {"relu_with_dropout", relu_with_dropout},
    {"tanh_padded", tanh_padded},
    {"lstm_projected", lstm_projected},
    {"gru_inference", gru_inference},
    {"lstm_persistent", lstm_persistent},
    {"lstm_compiled", lstm_compiled},
    {NULL, NULL},
};
