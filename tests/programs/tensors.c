// Transforms, reordered filters and searches.
#include "tests/programs/cases.h"

static cudnnConvolutionDescriptor_t convolution(int stride, cudnnDataType_t type) {
    cudnnConvolutionDescriptor_t descriptor = NULL;
    CHECK(cudnnCreateConvolutionDescriptor(&descriptor));
    CHECK(cudnnSetConvolution2dDescriptor(descriptor, 1, 1, stride, stride, 1, 1,
                                          CUDNN_CROSS_CORRELATION, type));
    return descriptor;
}

static void padded_transform(cudnnHandle_t handle) {
    cudnnTensorDescriptor_t source = tensor_4d(CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 3, 8, 8);
    cudnnTensorDescriptor_t padded = NULL;
    cudnnTensorTransformDescriptor_t transform = NULL;
    size_t bytes = 0;
    CHECK(cudnnCreateTensorDescriptor(&padded));
    CHECK(cudnnCreateTensorTransformDescriptor(&transform));
    CHECK(cudnnSetTensorTransformDescriptor(transform, 4, CUDNN_TENSOR_NHWC, (int[]){0, 0, 1, 1},
                                            (int[]){0, 1, 1, 1}, NULL, CUDNN_TRANSFORM_FOLD));
    CHECK(cudnnInitTransformDest(transform, source, padded, &bytes));
    CHECK(
        cudnnTransformTensorEx(handle, transform, &one, source, buffer(), &zero, padded, buffer()));
}

static void folded_backward_data(cudnnHandle_t handle) {
    enum { FOLD_FILTER, PAD_DY, FOLD_DX, UNFOLD_DX, TRANSFORMS };
    cudnnFilterDescriptor_t w = filter_4d(CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 16, 8, 3, 3);
    cudnnTensorDescriptor_t dy = tensor_4d(CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 16, 8, 8);
    cudnnTensorDescriptor_t dx = tensor_4d(CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 8, 16, 16);
    cudnnFilterDescriptor_t folded_w = NULL;
    cudnnTensorDescriptor_t padded_dy = NULL;
    cudnnTensorDescriptor_t folded_dx = NULL;
    cudnnConvolutionDescriptor_t folded = NULL;
    cudnnTensorTransformDescriptor_t transforms[TRANSFORMS];
    CHECK(cudnnCreateFilterDescriptor(&folded_w));
    CHECK(cudnnCreateTensorDescriptor(&padded_dy));
    CHECK(cudnnCreateTensorDescriptor(&folded_dx));
    CHECK(cudnnCreateConvolutionDescriptor(&folded));
    for (int i = 0; i < TRANSFORMS; i++) {
        CHECK(cudnnCreateTensorTransformDescriptor(&transforms[i]));
    }
    CHECK(cudnnGetFoldedConvBackwardDataDescriptors(
        handle, w, dy, convolution(2, CUDNN_DATA_FLOAT), dx, CUDNN_TENSOR_NCHW, folded_w, padded_dy,
        folded, folded_dx, transforms[FOLD_FILTER], transforms[PAD_DY], transforms[FOLD_DX],
        transforms[UNFOLD_DX]));
    CHECK(cudnnTransformFilter(handle, transforms[FOLD_FILTER], &one, w, buffer(), &zero, folded_w,
                               buffer()));
    CHECK(cudnnTransformTensorEx(handle, transforms[PAD_DY], &one, dy, buffer(), &zero, padded_dy,
                                 buffer()));
    CHECK(cudnnTransformTensorEx(handle, transforms[UNFOLD_DX], &one, folded_dx, buffer(), &zero,
                                 dx, buffer()));
}

static void reordered_int8x32(cudnnHandle_t handle) {
    const cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW_VECT_C;
    const cudnnConvolutionFwdAlgo_t algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
    cudnnTensorDescriptor_t x = tensor_4d(format, CUDNN_DATA_INT8x32, 2, 64, 8, 8);
    cudnnFilterDescriptor_t w = filter_4d(format, CUDNN_DATA_INT8x32, 64, 64, 3, 3);
    cudnnConvolutionDescriptor_t conv = convolution(1, CUDNN_DATA_INT32);
    void *reordered = buffer();
    size_t bytes = 0;
    CHECK(cudnnSetConvolutionMathType(conv, CUDNN_TENSOR_OP_MATH));
    CHECK(cudnnReorderFilterAndBias(handle, w, CUDNN_DEFAULT_REORDER, buffer(), reordered, 1,
                                    buffer(), buffer()));
    CHECK(cudnnSetConvolutionReorderType(conv, CUDNN_NO_REORDER));
    CHECK(cudnnGetConvolutionForwardWorkspaceSize(handle, x, w, conv, x, algorithm, &bytes));
    CHECK(cudnnConvolutionForward(handle, &one, x, buffer(), w, reordered, conv, algorithm,
                                  device_zeros(bytes), bytes, &zero, x, buffer()));
}

static void searches(cudnnHandle_t handle) {
    cudnnTensorDescriptor_t x = tensor_4d(CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, 8, 8, 8);
    cudnnFilterDescriptor_t w = filter_4d(CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 8, 8, 3, 3);
    cudnnConvolutionDescriptor_t conv = convolution(1, CUDNN_DATA_FLOAT);
    cudnnConvolutionFwdAlgoPerf_t forward;
    cudnnConvolutionBwdDataAlgoPerf_t backward;
    int count = 0;
    CHECK(cudnnFindConvolutionForwardAlgorithm(handle, x, w, conv, x, 1, &count, &forward));
    CHECK(cudnnFindConvolutionBackwardDataAlgorithm(handle, w, x, conv, x, 1, &count, &backward));
    CHECK(cudnnConvolutionBackwardData(handle, &one, w, buffer(), x, buffer(), conv, backward.algo,
                                       device_zeros(backward.memory), backward.memory, &zero, x,
                                       buffer()));
}

const Case tensor_cases[] = {
    {"padded_transform", padded_transform},
    {"folded_backward_data", folded_backward_data},
    {"reordered_int8x32", reordered_int8x32},
    {"searches", searches},
    {NULL, NULL},
};
