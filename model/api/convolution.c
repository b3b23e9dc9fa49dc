// Convolutions, with their queries and searches.
#include "model/api/missing_arguments.h"
#include "model/api/rows.h"
#include "model/api/successors.h"

static const ApiDescriptor convolution = {
    DESCRIPTOR_NAMES("Convolution"),
    .set_marker = "arrayLength",
    .setters = {{.function = "cudnnSetConvolutionNdDescriptor"},
                {"cudnnSetConvolutionGroupCount", UNLESS("groupCount", 1)},
                {"cudnnSetConvolutionMathType", UNLESS("mathType", API_DEFAULT_MATH)},
                {"cudnnSetConvolutionReorderType", UNLESS("reorderType", 0)}},
};

static const ApiAlgorithms forward_algorithms = {
    "cudnnConvolutionFwdAlgo_t",
    .count = API_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED + 1,
    .ranking = "cudnnGetConvolutionForwardAlgorithm_v7",
    .ranking_names = "srcDesc=xDesc filterDesc=wDesc destDesc=yDesc",
};

static const ApiAlgorithms data_algorithms = {
    "cudnnConvolutionBwdDataAlgo_t",
    .count = API_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED + 1,
    .atomic = 1 << API_CONVOLUTION_BWD_DATA_ALGO_0,
    .ranking = "cudnnGetConvolutionBackwardDataAlgorithm_v7",
    .ranking_names = "filterDesc=wDesc diffDesc=dyDesc gradDesc=dxDesc",
};

static const ApiAlgorithms filter_algorithms = {
    "cudnnConvolutionBwdFilterAlgo_t",
    .count = API_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING + 1,
    .atomic = 1 << API_CONVOLUTION_BWD_FILTER_ALGO_0 | 1 << API_CONVOLUTION_BWD_FILTER_ALGO_3,
    .ranking = "cudnnGetConvolutionBackwardFilterAlgorithm_v7",
    .ranking_names = "srcDesc=xDesc diffDesc=dyDesc gradDesc=dwDesc",
};

// From 9.0 on, the trials of a forward search are logged as internal records only.
#define TRIES(trial, before) .nests = {(trial), SIZE_MAX, (before)}
#define RANKED_BY(query)                                                                           \
    .successor = {(query), translate_algorithm_query, "it takes no preference or memory limit", 8}
#define CONV DESCRIPTOR("convDesc", convolution)
#define BLANK_CONV BLANK("convDesc", convolution)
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
    LIFETIME("Convolution", convolution),
    {SETUP("cudnnSetConvolution2dDescriptor", BLANK_CONV, INT("pad_h"), INT("pad_w"), INT("u"),
           INT("v"), INT("dilation_h"), INT("dilation_w"), INT("mode"), INT("dataType")),
     NESTS_BEFORE_8("cudnnSetConvolutionNdDescriptor", 1)},
    {SETUP("cudnnSetConvolutionNdDescriptor", BLANK_CONV, INT("arrayLength"),
           INTS("padA", "arrayLength"), INTS("strideA", "arrayLength"),
           INTS("dilationA", "arrayLength"), INT("mode"), INT("dataType"))},
    {SETUP("cudnnSetConvolutionGroupCount", BLANK_CONV, INT("groupCount"))},
    {SETUP("cudnnSetConvolutionMathType", BLANK_CONV, INT("mathType"))},
    {SETUP("cudnnSetConvolutionReorderType", BLANK_CONV, ENUM("reorderType", cudnnReorderType_t))},
    {SETUP("cudnnGetConvolution2dDescriptor", CONV, RESULT("pad_h"), RESULT("pad_w"), RESULT("u"),
           RESULT("v"), RESULT("dilation_h"), RESULT("dilation_w"), RESULT("mode"),
           RESULT("dataType"))},
    {SETUP("cudnnGetConvolutionNdDescriptor", CONV, INT("arrayLengthRequested"),
           RESULT("arrayLength"), RESULT("padA"), RESULT("strideA"), RESULT("dilationA"),
           RESULT("mode"), RESULT("dataType"))},
    {SETUP("cudnnGetConvolutionGroupCount", CONV, RESULT("groupCount"))},
    {SETUP("cudnnGetConvolutionMathType", CONV, RESULT("mathType"))},
    {SETUP("cudnnGetConvolutionReorderType", CONV, RESULT("reorderType"))},
    {SETUP("cudnnGetConvolution2dForwardOutputDim", CONV, TENSOR("inputTensorDesc"),
           FILTER("filterDesc"), RESULT("n"), RESULT("c"), RESULT("h"), RESULT("w")),
     NESTS_BEFORE_8("cudnnGetConvolutionNdForwardOutputDim", 1)},
    {SETUP("cudnnGetConvolutionNdForwardOutputDim", CONV, TENSOR("inputTensorDesc"),
           FILTER("filterDesc"), INT("nbDims"), RESULT("tensorOuputDimA"))},

    {QUERY("cudnnGetConvolutionForwardAlgorithmMaxCount", HANDLE, RESULT("count")),
     .flags = FUNCTION_COUNTS_ALGORITHMS},
    {QUERY("cudnnGetConvolutionForwardAlgorithm", HANDLE, FORWARD_PROBLEM, PREFERENCE),
     NESTS_BEFORE_8("cudnnGetConvolutionForwardAlgorithmMaxCount", 2),
     RANKED_BY("cudnnGetConvolutionForwardAlgorithm_v7"), .complete = complete_algorithm_query},
    {QUERY("cudnnGetConvolutionForwardAlgorithm_v7", HANDLE, FORWARD_PROBLEM, RANKING),
     NESTS_BEFORE_8("cudnnGetConvolutionForwardAlgorithmMaxCount", 2)},
    {QUERY("cudnnGetConvolutionForwardWorkspaceSize", HANDLE, TENSOR("xDesc"), FILTER("wDesc"),
           CONV, TENSOR("yDesc"), INT("algo"), RESULT("sizeInBytes"))},
    {SEARCH("cudnnFindConvolutionForwardAlgorithm", HANDLE, FORWARD_PROBLEM, RANKING),
     TRIES("cudnnConvolutionForward", 90000)},
    {SEARCH("cudnnFindConvolutionForwardAlgorithmEx", HANDLE, TENSOR_IN("srcDesc", "srcData"),
            FILTER_IN("filterDesc", "filterData"), CONV, TENSOR_OUT("destDesc", "destData"),
            RANKING, WORKSPACE_FOR(NULL)),
     TRIES("cudnnConvolutionForward", 90000)},
    {COMPUTE("cudnnConvolutionForward", "convolution_forward", HANDLE, SCALAR("alpha"),
             TENSOR_IN("xDesc", "xData"), FILTER_IN("wDesc", "wData"), CONV, INT("algo"),
             WORKSPACE_FOR("cudnnGetConvolutionForwardWorkspaceSize"), SCALAR("beta"),
             TENSOR_OUT("yDesc", "yData")),
     .convolves = DIRECTION_FORWARD, .algorithms = &forward_algorithms},
    {COMPUTE("cudnnConvolutionBiasActivationForward", "fused_convolution_forward", HANDLE,
             SCALAR("alpha1"), TENSOR_IN("xDesc", "xData"), FILTER_IN("wDesc", "wData"), CONV,
             INT("algo"), WORKSPACE_FOR("cudnnGetConvolutionForwardWorkspaceSize"),
             SCALAR("alpha2"), TENSOR_IN("zDesc", "zData"), TENSOR_IN("biasDesc", "bias"),
             ACTIVATION("activationDesc"), TENSOR_OUT("yDesc", "yData")),
     .convolves = DIRECTION_FORWARD, .algorithms = &forward_algorithms},

    {QUERY("cudnnGetConvolutionBackwardDataAlgorithmMaxCount", HANDLE, RESULT("count")),
     .flags = FUNCTION_COUNTS_ALGORITHMS},
    {QUERY("cudnnGetConvolutionBackwardDataAlgorithm", HANDLE, DATA_PROBLEM, PREFERENCE),
     NESTS_BEFORE_8("cudnnGetConvolutionBackwardDataAlgorithmMaxCount", 2),
     RANKED_BY("cudnnGetConvolutionBackwardDataAlgorithm_v7")},
    {QUERY("cudnnGetConvolutionBackwardDataAlgorithm_v7", HANDLE, DATA_PROBLEM, RANKING),
     NESTS_BEFORE_8("cudnnGetConvolutionBackwardDataAlgorithmMaxCount", 2)},
    {QUERY("cudnnGetConvolutionBackwardDataWorkspaceSize", HANDLE, FILTER("wDesc"),
           TENSOR("dyDesc"), CONV, TENSOR("dxDesc"), INT("algo"), RESULT("sizeInBytes"))},
    {SEARCH("cudnnFindConvolutionBackwardDataAlgorithm", HANDLE, DATA_PROBLEM, RANKING),
     TRIES("cudnnConvolutionBackwardData", 0)},
    {SEARCH("cudnnFindConvolutionBackwardDataAlgorithmEx", HANDLE,
            FILTER_IN("filterDesc", "filterData"), TENSOR_IN("diffDesc", "diffData"), CONV,
            TENSOR_OUT("gradDesc", "gradData"), RANKING, WORKSPACE_FOR(NULL)),
     TRIES("cudnnConvolutionBackwardData", 0)},
    {COMPUTE("cudnnConvolutionBackwardData", "convolution_backward_data", HANDLE, SCALAR("alpha"),
             FILTER_IN("wDesc", "wData"), TENSOR_IN("dyDesc", "dyData"), CONV, INT("algo"),
             WORKSPACE_FOR("cudnnGetConvolutionBackwardDataWorkspaceSize"), SCALAR("beta"),
             TENSOR_OUT("dxDesc", "dxData")),
     .convolves = DIRECTION_BACKWARD_DATA, .algorithms = &data_algorithms},

    {QUERY("cudnnGetConvolutionBackwardFilterAlgorithmMaxCount", HANDLE, RESULT("count")),
     .flags = FUNCTION_COUNTS_ALGORITHMS},
    {QUERY("cudnnGetConvolutionBackwardFilterAlgorithm", HANDLE, FILTER_PROBLEM, PREFERENCE),
     NESTS_BEFORE_8("cudnnGetConvolutionBackwardFilterAlgorithmMaxCount", 2),
     RANKED_BY("cudnnGetConvolutionBackwardFilterAlgorithm_v7")},
    {QUERY("cudnnGetConvolutionBackwardFilterAlgorithm_v7", HANDLE, FILTER_PROBLEM, RANKING),
     NESTS_BEFORE_8("cudnnGetConvolutionBackwardFilterAlgorithmMaxCount", 2)},
    {QUERY("cudnnGetConvolutionBackwardFilterWorkspaceSize", HANDLE, TENSOR("xDesc"),
           TENSOR("dyDesc"), CONV, FILTER("dwDesc"), INT("algo"), RESULT("sizeInBytes"))},
    {SEARCH("cudnnFindConvolutionBackwardFilterAlgorithm", HANDLE, FILTER_PROBLEM, RANKING),
     TRIES("cudnnConvolutionBackwardFilter", 0)},
    {SEARCH("cudnnFindConvolutionBackwardFilterAlgorithmEx", HANDLE,
            TENSOR_IN("srcDesc", "srcData"), TENSOR_IN("diffDesc", "diffData"), CONV,
            FILTER_OUT("gradDesc", "gradData"), RANKING, WORKSPACE_FOR(NULL)),
     TRIES("cudnnConvolutionBackwardFilter", 0)},
    {COMPUTE("cudnnConvolutionBackwardFilter", "convolution_backward_filter", HANDLE,
             SCALAR("alpha"), TENSOR_IN("xDesc", "xData"), TENSOR_IN("dyDesc", "dyData"), CONV,
             INT("algo"), WORKSPACE_FOR("cudnnGetConvolutionBackwardFilterWorkspaceSize"),
             SCALAR("beta"), FILTER_OUT("dwDesc", "dwData")),
     .convolves = DIRECTION_BACKWARD_FILTER, .algorithms = &filter_algorithms},

    {COMPUTE("cudnnConvolutionBackwardBias", "convolution_backward_bias", HANDLE, SCALAR("alpha"),
             TENSOR_IN("srcDesc", "srcData"), SCALAR("beta"), TENSOR_OUT("destDesc", "destData"))},

    {COMPUTE("cudnnIm2Col", "im2col", HANDLE, TENSOR_IN("srcDesc", "srcData"), FILTER("filterDesc"),
             CONV, OUT("colBuffer", "columnsDesc")),
     .complete = complete_im2col},
    {COMPUTE("cudnnReorderFilterAndBias", "reorder_filter", HANDLE, FILTER("filterDesc"),
             ENUM("reorderType", cudnnReorderType_t), IN("filterData", "filterDesc"),
             OUT("reorderedFilterData", "filterDesc"), INT("reorderBias"),
             IN("biasData", "biasDesc"), OUT("reorderedBiasData", "biasDesc")),
     .complete = complete_reorder},
    {SETUP("cudnnGetFoldedConvBackwardDataDescriptors", HANDLE, DATA_PROBLEM,
           INT("transformFormat"), BLANK("foldedFilterDesc", api_filter),
           BLANK("paddedDiffDesc", api_tensor), BLANK("foldedConvDesc", convolution),
           BLANK("foldedGradDesc", api_tensor), BLANK("filterFoldTransDesc", api_transform),
           BLANK("diffPadTransDesc", api_transform), BLANK("gradFoldTransDesc", api_transform),
           BLANK("gradUnfoldTransDesc", api_transform)),
     NESTS("cudnnSetTensorNdDescriptorEx|cudnnSetTensorTransformDescriptor|cudnnInitTransformDest|"
           "cudnnSetFilterNdDescriptor",
           4)},

    // Its record holds the pointers but not the plan, and the plan's record lacks the convolution.
    {.name = "cudnnFusedOpsExecute",
     .class = CALL_COMPUTE,
     .reissue = REISSUE_IMPOSSIBLE,
     .kind = "fused_ops"},
    {NOT_REISSUED("cudnnCreateFusedOpsConstParamPack", CALL_SETUP)},
    {NOT_REISSUED("cudnnDestroyFusedOpsConstParamPack", CALL_SETUP)},
    {NOT_REISSUED("cudnnCreateFusedOpsVariantParamPack", CALL_SETUP)},
    {NOT_REISSUED("cudnnDestroyFusedOpsVariantParamPack", CALL_SETUP)},
    {NOT_REISSUED("cudnnCreateFusedOpsPlan", CALL_SETUP)},
    {NOT_REISSUED("cudnnDestroyFusedOpsPlan", CALL_SETUP)},
    {NOT_REISSUED("cudnnSetFusedOpsConstParamPackAttribute", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetFusedOpsConstParamPackAttribute", CALL_SETUP)},
    {NOT_REISSUED("cudnnSetFusedOpsVariantParamPackAttribute", CALL_SETUP)},
    {NOT_REISSUED("cudnnGetFusedOpsVariantParamPackAttribute", CALL_SETUP)},
    {NOT_REISSUED("cudnnMakeFusedOpsPlan", CALL_QUERY)},
};

const ApiFamily api_convolution = {rows, COUNT_OF(rows)};
