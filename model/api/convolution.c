// Convolutions, with their queries and searches.
#include "model/api/rows.h"

const ApiDescriptor api_convolution_descriptor = {
    DESCRIPTOR_NAMES("Convolution"),
    .set_marker = "arrayLength",
    .setters = {{.function = "cudnnSetConvolutionNdDescriptor"},
                {"cudnnSetConvolutionGroupCount", "groupCount", "1"},
                {"cudnnSetConvolutionMathType", "mathType", "CUDNN_DEFAULT_MATH"},
                {"cudnnSetConvolutionReorderType", "reorderType", "0"}},
};

#define CONV CONVOLUTION("convDesc")
#define BLANK_CONV BLANK("convDesc", api_convolution_descriptor)
#define FILTER_IN(descriptor, data) FILTER(descriptor), IN(data, descriptor)
#define FILTER_OUT(descriptor, data) FILTER(descriptor), OUT(data, descriptor)
#define WORKSPACE_FOR(query)                                                                       \
    WORKSPACE("workSpace", "workSpaceSizeInBytes", query), SIZE("workSpaceSizeInBytes")
#define RANKING INT("requestedAlgoCount"), RESULT("returnedAlgoCount"), RESULT("perfResults")
#define PREFERENCE INT("preference"), SIZE("memoryLimitInBytes"), RESULT("algo")
#define FORWARD_PROBLEM TENSOR("srcDesc"), FILTER("filterDesc"), CONV, TENSOR("destDesc")
#define DATA_PROBLEM FILTER("filterDesc"), TENSOR("diffDesc"), CONV, TENSOR("gradDesc")
#define FILTER_PROBLEM TENSOR("srcDesc"), TENSOR("diffDesc"), CONV, FILTER("gradDesc")

static const ApiFunction rows[] = {
    LIFETIME("Convolution", api_convolution_descriptor),
    SETUP("cudnnSetConvolution2dDescriptor", BLANK_CONV, INT("pad_h"), INT("pad_w"), INT("u"),
          INT("v"), INT("dilation_h"), INT("dilation_w"), INT("mode"), INT("dataType")),
    SETUP("cudnnSetConvolutionNdDescriptor", BLANK_CONV, INT("arrayLength"),
          INTS("padA", "arrayLength"), INTS("strideA", "arrayLength"),
          INTS("dilationA", "arrayLength"), INT("mode"), INT("dataType")),
    SETUP("cudnnSetConvolutionGroupCount", BLANK_CONV, INT("groupCount")),
    SETUP("cudnnSetConvolutionMathType", BLANK_CONV, INT("mathType")),
    SETUP("cudnnSetConvolutionReorderType", BLANK_CONV, ENUM("reorderType", cudnnReorderType_t)),
    SETUP("cudnnGetConvolution2dDescriptor", CONV, RESULT("pad_h"), RESULT("pad_w"), RESULT("u"),
          RESULT("v"), RESULT("dilation_h"), RESULT("dilation_w"), RESULT("mode"),
          RESULT("dataType")),
    SETUP("cudnnGetConvolutionNdDescriptor", CONV, INT("arrayLengthRequested"),
          RESULT("arrayLength"), RESULT("padA"), RESULT("strideA"), RESULT("dilationA"),
          RESULT("mode"), RESULT("dataType")),
    SETUP("cudnnGetConvolutionGroupCount", CONV, RESULT("groupCount")),
    SETUP("cudnnGetConvolutionMathType", CONV, RESULT("mathType")),
    SETUP("cudnnGetConvolutionReorderType", CONV, RESULT("reorderType")),
    SETUP("cudnnGetConvolution2dForwardOutputDim", CONV, TENSOR("inputTensorDesc"),
          FILTER("filterDesc"), RESULT("n"), RESULT("c"), RESULT("h"), RESULT("w")),
    SETUP("cudnnGetConvolutionNdForwardOutputDim", CONV, TENSOR("inputTensorDesc"),
          FILTER("filterDesc"), INT("nbDims"), RESULT("tensorOuputDimA")),

    QUERY("cudnnGetConvolutionForwardAlgorithmMaxCount", HANDLE, RESULT("count")),
    QUERY("cudnnGetConvolutionForwardAlgorithm", HANDLE, FORWARD_PROBLEM, PREFERENCE),
    QUERY("cudnnGetConvolutionForwardAlgorithm_v7", HANDLE, FORWARD_PROBLEM, RANKING),
    QUERY("cudnnGetConvolutionForwardWorkspaceSize", HANDLE, TENSOR("xDesc"), FILTER("wDesc"), CONV,
          TENSOR("yDesc"), INT("algo"), RESULT("sizeInBytes")),
    SEARCH("cudnnFindConvolutionForwardAlgorithm", HANDLE, FORWARD_PROBLEM, RANKING),
    SEARCH("cudnnFindConvolutionForwardAlgorithmEx", HANDLE, TENSOR_IN("srcDesc", "srcData"),
           FILTER_IN("filterDesc", "filterData"), CONV, TENSOR_OUT("destDesc", "destData"), RANKING,
           WORKSPACE_FOR(NULL)),
    COMPUTE("cudnnConvolutionForward", "convolution_forward", HANDLE, SCALAR("alpha"),
            TENSOR_IN("xDesc", "xData"), FILTER_IN("wDesc", "wData"), CONV, INT("algo"),
            WORKSPACE_FOR("cudnnGetConvolutionForwardWorkspaceSize"), SCALAR("beta"),
            TENSOR_OUT("yDesc", "yData")),
    COMPUTE("cudnnConvolutionBiasActivationForward", "fused_convolution_forward", HANDLE,
            SCALAR("alpha1"), TENSOR_IN("xDesc", "xData"), FILTER_IN("wDesc", "wData"), CONV,
            INT("algo"), WORKSPACE_FOR("cudnnGetConvolutionForwardWorkspaceSize"), SCALAR("alpha2"),
            TENSOR_IN("zDesc", "zData"), TENSOR_IN("biasDesc", "bias"),
            ACTIVATION("activationDesc"), TENSOR_OUT("yDesc", "yData")),

    QUERY("cudnnGetConvolutionBackwardDataAlgorithmMaxCount", HANDLE, RESULT("count")),
    QUERY("cudnnGetConvolutionBackwardDataAlgorithm", HANDLE, DATA_PROBLEM, PREFERENCE),
    QUERY("cudnnGetConvolutionBackwardDataAlgorithm_v7", HANDLE, DATA_PROBLEM, RANKING),
    QUERY("cudnnGetConvolutionBackwardDataWorkspaceSize", HANDLE, FILTER("wDesc"), TENSOR("dyDesc"),
          CONV, TENSOR("dxDesc"), INT("algo"), RESULT("sizeInBytes")),
    SEARCH("cudnnFindConvolutionBackwardDataAlgorithm", HANDLE, DATA_PROBLEM, RANKING),
    SEARCH("cudnnFindConvolutionBackwardDataAlgorithmEx", HANDLE,
           FILTER_IN("filterDesc", "filterData"), TENSOR_IN("diffDesc", "diffData"), CONV,
           TENSOR_OUT("gradDesc", "gradData"), RANKING, WORKSPACE_FOR(NULL)),
    COMPUTE("cudnnConvolutionBackwardData", "convolution_backward_data", HANDLE, SCALAR("alpha"),
            FILTER_IN("wDesc", "wData"), TENSOR_IN("dyDesc", "dyData"), CONV, INT("algo"),
            WORKSPACE_FOR("cudnnGetConvolutionBackwardDataWorkspaceSize"), SCALAR("beta"),
            TENSOR_OUT("dxDesc", "dxData")),

    QUERY("cudnnGetConvolutionBackwardFilterAlgorithmMaxCount", HANDLE, RESULT("count")),
    QUERY("cudnnGetConvolutionBackwardFilterAlgorithm", HANDLE, FILTER_PROBLEM, PREFERENCE),
    QUERY("cudnnGetConvolutionBackwardFilterAlgorithm_v7", HANDLE, FILTER_PROBLEM, RANKING),
    QUERY("cudnnGetConvolutionBackwardFilterWorkspaceSize", HANDLE, TENSOR("xDesc"),
          TENSOR("dyDesc"), CONV, FILTER("dwDesc"), INT("algo"), RESULT("sizeInBytes")),
    SEARCH("cudnnFindConvolutionBackwardFilterAlgorithm", HANDLE, FILTER_PROBLEM, RANKING),
    SEARCH("cudnnFindConvolutionBackwardFilterAlgorithmEx", HANDLE, TENSOR_IN("srcDesc", "srcData"),
           TENSOR_IN("diffDesc", "diffData"), CONV, FILTER_OUT("gradDesc", "gradData"), RANKING,
           WORKSPACE_FOR(NULL)),
    COMPUTE("cudnnConvolutionBackwardFilter", "convolution_backward_filter", HANDLE,
            SCALAR("alpha"), TENSOR_IN("xDesc", "xData"), TENSOR_IN("dyDesc", "dyData"), CONV,
            INT("algo"), WORKSPACE_FOR("cudnnGetConvolutionBackwardFilterWorkspaceSize"),
            SCALAR("beta"), FILTER_OUT("dwDesc", "dwData")),

    COMPUTE("cudnnConvolutionBackwardBias", "convolution_backward_bias", HANDLE, SCALAR("alpha"),
            TENSOR_IN("srcDesc", "srcData"), SCALAR("beta"), TENSOR_OUT("destDesc", "destData")),

    COMPUTE("cudnnIm2Col", "im2col", HANDLE, TENSOR_IN("srcDesc", "srcData"), FILTER("filterDesc"),
            CONV, OUT("colBuffer", "columnsDesc")),
    COMPUTE("cudnnReorderFilterAndBias", "reorder_filter", HANDLE, FILTER("filterDesc"),
            ENUM("reorderType", cudnnReorderType_t), IN("filterData", "filterDesc"),
            OUT("reorderedFilterData", "filterDesc"), INT("reorderBias"),
            IN("biasData", "biasDesc"), OUT("reorderedBiasData", "biasDesc")),
    SETUP("cudnnGetFoldedConvBackwardDataDescriptors", HANDLE, DATA_PROBLEM, INT("transformFormat"),
          BLANK("foldedFilterDesc", api_filter), BLANK("paddedDiffDesc", api_tensor),
          BLANK("foldedConvDesc", api_convolution_descriptor), BLANK("foldedGradDesc", api_tensor),
          BLANK("filterFoldTransDesc", api_transform), BLANK("diffPadTransDesc", api_transform),
          BLANK("gradFoldTransDesc", api_transform), BLANK("gradUnfoldTransDesc", api_transform)),

    // Its record holds the pointers but not the plan, and the plan's record lacks the convolution.
    {.name = "cudnnFusedOpsExecute",
     .class = CALL_COMPUTE,
     .reissue = REISSUE_IMPOSSIBLE,
     .kind = "fused_ops"},
    NOT_REISSUED("cudnnCreateFusedOpsConstParamPack", CALL_SETUP),
    NOT_REISSUED("cudnnDestroyFusedOpsConstParamPack", CALL_SETUP),
    NOT_REISSUED("cudnnCreateFusedOpsVariantParamPack", CALL_SETUP),
    NOT_REISSUED("cudnnDestroyFusedOpsVariantParamPack", CALL_SETUP),
    NOT_REISSUED("cudnnCreateFusedOpsPlan", CALL_SETUP),
    NOT_REISSUED("cudnnDestroyFusedOpsPlan", CALL_SETUP),
    NOT_REISSUED("cudnnSetFusedOpsConstParamPackAttribute", CALL_SETUP),
    NOT_REISSUED("cudnnGetFusedOpsConstParamPackAttribute", CALL_SETUP),
    NOT_REISSUED("cudnnSetFusedOpsVariantParamPackAttribute", CALL_SETUP),
    NOT_REISSUED("cudnnGetFusedOpsVariantParamPackAttribute", CALL_SETUP),
    NOT_REISSUED("cudnnMakeFusedOpsPlan", CALL_QUERY),
};

const ApiFamily api_convolution = {rows, COUNT_OF(rows)};
