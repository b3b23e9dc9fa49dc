// Multi-head attention, and the CTC loss with its labels on the device.
#include "tests/programs/cases.h"

enum { BATCH = 2, QUERIES = 4, KEYS = 6, WIDTH = 16, HEADS = 2, PROJECTED = 8 };

static cudnnSeqDataDescriptor_t sequences(int steps, const int *lengths) {
    static const cudnnSeqDataAxis_t axes[] = {CUDNN_SEQDATA_BATCH_DIM, CUDNN_SEQDATA_BEAM_DIM,
                                              CUDNN_SEQDATA_TIME_DIM, CUDNN_SEQDATA_VECT_DIM};
    const int dims[] = {[CUDNN_SEQDATA_TIME_DIM] = steps,
                        [CUDNN_SEQDATA_BATCH_DIM] = BATCH,
                        [CUDNN_SEQDATA_BEAM_DIM] = 1,
                        [CUDNN_SEQDATA_VECT_DIM] = WIDTH};
    cudnnSeqDataDescriptor_t data = NULL;
    CHECK(cudnnCreateSeqDataDescriptor(&data));
    CHECK(cudnnSetSeqDataDescriptor(data, CUDNN_DATA_FLOAT, 4, dims, axes, BATCH, lengths, NULL));
    return data;
}

static void attention(cudnnHandle_t handle, bool training) {
    static const int query_lengths[BATCH] = {QUERIES, 3};
    static const int key_lengths[BATCH] = {KEYS, 2};
    static const int first_keys[QUERIES] = {0};
    static const int last_keys[QUERIES] = {KEYS, KEYS, KEYS, KEYS};
    cudnnAttnDescriptor_t layer = NULL;
    CHECK(cudnnCreateAttnDescriptor(&layer));
    CHECK(cudnnSetAttnDescriptor(layer, CUDNN_ATTN_ENABLE_PROJ_BIASES, HEADS, 0.25,
                                 CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH,
                                 training ? dropout(handle, 0.1F) : NULL, NULL, WIDTH, WIDTH, WIDTH,
                                 PROJECTED, PROJECTED, PROJECTED, WIDTH, QUERIES, KEYS, BATCH, 1));
    size_t weights = 0;
    size_t work = 0;
    size_t reserved = 0;
    CHECK(
        cudnnGetMultiHeadAttnBuffers(handle, layer, &weights, &work, training ? &reserved : NULL));
    cudnnSeqDataDescriptor_t q = sequences(QUERIES, query_lengths);
    cudnnSeqDataDescriptor_t k = sequences(KEYS, key_lengths);
    const int *queries = device_copy(query_lengths, sizeof query_lengths);
    const int *keys = device_copy(key_lengths, sizeof key_lengths);
    void *workspace = device_zeros(work);
    void *reserve = training ? device_zeros(reserved) : NULL;
    CHECK(cudnnMultiHeadAttnForward(handle, layer, training ? -1 : 1, first_keys, last_keys,
                                    queries, keys, q, buffer(), buffer(), k, buffer(), k, buffer(),
                                    q, buffer(), weights, buffer(), work, workspace, reserved,
                                    reserve));
    if (!training) {
        return;
    }
    CHECK(cudnnMultiHeadAttnBackwardData(handle, layer, first_keys, last_keys, queries, keys, q,
                                         buffer(), q, buffer(), buffer(), k, buffer(), buffer(), k,
                                         buffer(), buffer(), weights, buffer(), work, workspace,
                                         reserved, reserve));
    CHECK(cudnnMultiHeadAttnBackwardWeights(handle, layer, CUDNN_WGRAD_MODE_SET, q, buffer(), k,
                                            buffer(), k, buffer(), q, buffer(), weights, buffer(),
                                            buffer(), work, workspace, reserved, reserve));
}

static void attention_training(cudnnHandle_t handle) {
    attention(handle, true);
}

static void attention_inference(cudnnHandle_t handle) {
    attention(handle, false);
}

static void ctc_on_device(cudnnHandle_t handle) {
    static const int labels[] = {1, 2, 3, 2, 1};
    static const int label_lengths[BATCH] = {3, 2};
    static const int input_lengths[BATCH] = {12, 12};
    const cudnnCTCLossAlgo_t algorithm = CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
    cudnnTensorDescriptor_t scores = tensor_3d(CUDNN_DATA_FLOAT, 12, BATCH, 5);
    cudnnCTCLossDescriptor_t loss = NULL;
    size_t work = 0;
    CHECK(cudnnCreateCTCLossDescriptor(&loss));
    CHECK(cudnnSetCTCLossDescriptor_v9(loss, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                                       CUDNN_CTC_SKIP_OOB_GRADIENTS, 4));
    CHECK(cudnnGetCTCLossWorkspaceSize_v8(handle, algorithm, loss, scores, scores, &work));
    CHECK(cudnnCTCLoss_v8(handle, algorithm, loss, scores, buffer(),
                          device_copy(labels, sizeof labels),
                          device_copy(label_lengths, sizeof label_lengths),
                          device_copy(input_lengths, sizeof input_lengths), buffer(), scores,
                          buffer(), work, device_zeros(work)));
}

const Case sequence_cases[] = {
    {"attention_training", attention_training},
    {"attention_inference", attention_inference},
    {"ctc_on_device", ctc_on_device},
    {NULL, NULL},
};
