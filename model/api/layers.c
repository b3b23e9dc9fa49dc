// Activation, softmax, pooling and local response normalisation.
#include "model/api/missing_arguments.h"
#include "model/api/rows.h"

static const ApiDescriptor pooling = {
    DESCRIPTOR_NAMES("Pooling"),
    .set_marker = "nbDims",
    .setters = {{.function = "cudnnSetPoolingNdDescriptor"}},
};

static const ApiDescriptor lrn = {
    DESCRIPTOR_NAMES("LRN"),
    .setters = {{.function = "cudnnSetLRNDescriptor"}},
};

static bool pools_by_maximum(const Argument *arguments) {
    return integer_at(arguments, "poolingDesc.mode", -1) == API_POOLING_MAX;
}

#define POOLING DESCRIPTOR("poolingDesc", pooling)
#define LRN DESCRIPTOR("normDesc", lrn)
#define FORWARD                                                                                    \
    SCALAR("alpha"), TENSOR_IN("srcDesc", "srcData"), SCALAR("beta"),                              \
        TENSOR_OUT("destDesc", "destData")
// Where the names are src and dest, src is the forward output y and dest the input x.
#define BACKWARD                                                                                   \
    SCALAR("alpha"), TENSOR_IN("yDesc|srcDesc", "yData|srcData"),                                  \
        TENSOR_IN("dyDesc|srcDiffDesc", "dyData|srcDiffData"),                                     \
        TENSOR_IN("xDesc|destDesc", "xData|destData"), SCALAR("beta"),                             \
        TENSOR_OUT("dxDesc|destDiffDesc", "dxData|destDiffData")
#define DIVISIVE_INPUTS                                                                            \
    HANDLE, LRN, INT("mode"), SCALAR("alpha"), TENSOR_IN("srcDesc", "srcData"),                    \
        IN("srcMeans", "srcDesc")
#define DIVISIVE_SCRATCH                                                                           \
    WORKSPACE("tmpData", "srcDesc", NULL), WORKSPACE("tmpData2", "srcDesc", NULL)

static const ApiFunction rows[] = {
    LIFETIME("Activation", api_activation),
    {SETUP("cudnnSetActivationDescriptor", BLANK("activationDesc", api_activation), INT("mode"),
           INT("reluNanOpt"), DOUBLE("coef"))},
    {SETUP("cudnnSetActivationDescriptorSwishBeta", ACTIVATION("activationDesc"),
           DOUBLE("swish_beta"))},
    {SETUP("cudnnGetActivationDescriptor", ACTIVATION("activationDesc"), RESULT("mode"),
           RESULT("reluNanOpt"), RESULT("coef"))},
    {SETUP("cudnnGetActivationDescriptorSwishBeta", ACTIVATION("activationDesc"),
           RESULT("swish_beta"))},
    {COMPUTE("cudnnActivationForward", "activation_forward", HANDLE, ACTIVATION("activationDesc"),
             FORWARD)},
    {COMPUTE("cudnnActivationBackward", "activation_backward", HANDLE, ACTIVATION("activationDesc"),
             BACKWARD)},

    {COMPUTE("cudnnSoftmaxForward", "softmax_forward", HANDLE, INT("algorithm"), INT("mode"),
             FORWARD)},
    {COMPUTE("cudnnSoftmaxBackward", "softmax_backward", HANDLE, INT("algorithm"), INT("mode"),
             SCALAR("alpha"), TENSOR_IN("srcDesc", "srcData"),
             TENSOR_IN("srcDiffDesc", "srcDiffData"), SCALAR("beta"),
             TENSOR_OUT("destDiffDesc", "destDiffData"))},

    LIFETIME("Pooling", pooling),
    {SETUP("cudnnSetPooling2dDescriptor", BLANK("poolingDesc", pooling), INT("mode"),
           INT("maxpoolingNanOpt"), INT("windowHeight"), INT("windowWidth"), INT("verticalPadding"),
           INT("horizontalPadding"), INT("verticalStride"), INT("horizontalStride")),
     NESTS("cudnnSetPoolingNdDescriptor", 1)},
    {SETUP("cudnnSetPoolingNdDescriptor", BLANK("poolingDesc", pooling), INT("mode"),
           INT("maxpoolingNanOpt"), INT("nbDims"), INTS("windowDimA", "nbDims"),
           INTS("paddingA", "nbDims"), INTS("strideA", "nbDims"))},
    {SETUP("cudnnGetPooling2dDescriptor", POOLING, RESULT("mode"), RESULT("maxpoolingNanOpt"),
           RESULT("windowHeight"), RESULT("windowWidth"), RESULT("verticalPadding"),
           RESULT("horizontalPadding"), RESULT("verticalStride"), RESULT("horizontalStride"))},
    {SETUP("cudnnGetPoolingNdDescriptor", POOLING, INT("nbDimsRequested"), RESULT("mode"),
           RESULT("maxpoolingNanOpt"), RESULT("nbDims"), RESULT("windowDimA"), RESULT("paddingA"),
           RESULT("strideA"))},
    {SETUP("cudnnGetPooling2dForwardOutputDim", POOLING, TENSOR("inputTensorDesc"), RESULT("n"),
           RESULT("c"), RESULT("h"), RESULT("w")),
     NESTS("cudnnGetPoolingNdForwardOutputDim", 1)},
    {SETUP("cudnnGetPoolingNdForwardOutputDim", POOLING, TENSOR("inputTensorDesc"), INT("nbDims"),
           RESULT("outputTensorDimA"))},
    {COMPUTE("cudnnPoolingForward", "pooling_forward", HANDLE, POOLING, FORWARD)},
    {COMPUTE("cudnnPoolingBackward", "pooling_backward", HANDLE, POOLING, BACKWARD),
     .flags = FUNCTION_BACKWARD, .sums_atomically = pools_by_maximum},

    LIFETIME("LRN", lrn),
    {SETUP("cudnnSetLRNDescriptor", BLANK("normDesc", lrn), INT("n|lrnN"), DOUBLE("alpha|lrnAlpha"),
           DOUBLE("beta|lrnBeta"), DOUBLE("k|lrnK"))},
    {SETUP("cudnnGetLRNDescriptor", DESCRIPTOR("aNormDesc", lrn), RESULT("lrnN"),
           RESULT("lrnAlpha"), RESULT("lrnBeta"), RESULT("lrnK"))},
    {COMPUTE("cudnnLRNCrossChannelForward", "lrn_forward", HANDLE, LRN, INT("lrnMode"),
             SCALAR("alpha"), TENSOR_IN("xDesc", "x"), SCALAR("beta"), TENSOR_OUT("yDesc", "y"))},
    {COMPUTE("cudnnLRNCrossChannelBackward", "lrn_backward", HANDLE, LRN, INT("lrnMode"),
             SCALAR("alpha"), TENSOR_IN("yDesc", "y"), TENSOR_IN("dyDesc", "dy"),
             TENSOR_IN("xDesc", "x"), SCALAR("beta"), TENSOR_OUT("dxDesc", "dx")),
     .complete = complete_lrn_backward},
    {COMPUTE("cudnnDivisiveNormalizationForward", "divisive_norm_forward", DIVISIVE_INPUTS,
             DIVISIVE_SCRATCH, SCALAR("beta"), TENSOR_OUT("dstDesc", "dstData"))},
    {COMPUTE("cudnnDivisiveNormalizationBackward", "divisive_norm_backward", DIVISIVE_INPUTS,
             IN("srcDiff", "srcDesc"), DIVISIVE_SCRATCH, SCALAR("beta"),
             TENSOR_OUT("dstDesc", "dstDataDiff"), OUT("dstMeansDiff", "dstDesc"))},
};

const ApiFamily api_layers = {rows, COUNT_OF(rows)};
