#include "model/api/operations.h"

#include <assert.h>
#include <pthread.h>

#include "base/arena.h"
#include "base/map.h"
#include "base/memory.h"
#include "model/values/constants.h"

// clang-format off
#define OPERATION(name, operation_kind) \
    .logged = "CUDNN_BACKEND_OPERATION_" #name "_DESCRIPTOR", \
    .type = API_BACKEND_OPERATION_##name##_DESCRIPTOR, .kind = (operation_kind)
#define INNER(name, attribute, tree_name) \
    .inner_tree = (tree_name), .inner_type = API_BACKEND_##name##_DESCRIPTOR, \
    .inner_attribute = API_ATTR_OPERATION_##attribute
#define ACCUMULATES_BY(name) .accumulates_by = API_ATTR_OPERATION_##name
#define ATTRIBUTES(...) \
    .attributes = (const ApiAttribute[]){__VA_ARGS__}, \
    .attribute_count = sizeof((const ApiAttribute[]){__VA_ARGS__}) / sizeof(ApiAttribute)

#define ROW(attribute_kind, name, type_name, tree_name, json_name, ...) \
    {ATTRIBUTE_##attribute_kind, API_ATTR_##name, API_TYPE_##type_name, tree_name, json_name, \
     __VA_ARGS__}
#define TENSOR(name, tree, json, ...) \
    ROW(TENSOR, OPERATION_##name, BACKEND_DESCRIPTOR, tree, json, __VA_ARGS__)
#define IN(name, tree, json) TENSOR(name, tree, json, .role = ROLE_INPUT)
#define OUT(name, tree, json) TENSOR(name, tree, json, .role = ROLE_OUTPUT)
#define POSITIVE(name, tree, json) TENSOR(name, tree, json, .content = CONTENT_POSITIVE)
#define SIZE(name, axis) {API_ATTR_OPERATION_##name, axis}
#define INDEX(name, tree, json, ...) \
    TENSOR(name, tree, json, .content = CONTENT_INDEX, .index = {.kind = INDEX_##__VA_ARGS__})
#define PEERS(name) \
    ROW(TENSORS, OPERATION_##name, BACKEND_DESCRIPTOR, NULL, "peerStats", .role = ROLE_UPDATE, \
        .content = CONTENT_PEER_SUMS)
#define INTEGER(name, type, tree, json) \
    ROW(INTEGER, OPERATION_##name, type, tree, json, .inner = false)
#define REAL(name, tree, json) ROW(REAL, OPERATION_##name, DOUBLE, tree, json, .inner = false)
#define FACTOR(name, tree, json) ROW(REAL, OPERATION_##name, FLOAT, tree, json, .inner = false)
#define INTEGERS(name, type, tree, json) \
    ROW(INTEGERS, OPERATION_##name, type, tree, json, .inner = false)
#define OPTIONAL(kind, name, type, tree, json, value) \
    ROW(kind, OPERATION_##name, type, tree, json, .has_default = true, .default_value = (value))
#define NESTED(what, name, tree, json) \
    ROW(INTEGER, OPERATION_##name, BACKEND_DESCRIPTOR, tree, json, .nests = NESTS_##what)
#define INNER_INTEGER(name, type, tree, json) ROW(INTEGER, name, type, tree, json, .inner = true)
#define INNER_REAL(name, tree, json) ROW(REAL, name, DOUBLE, tree, json, .inner = true)
#define INNER_INTEGERS(name, type, tree, json) ROW(INTEGERS, name, type, tree, json, .inner = true)

#define CONVOLUTION_DERIVED "nbDims|arrayLength|groupCount"
#define CONVOLUTION(direction) \
    INNER_INTEGER(CONVOLUTION_COMP_TYPE, DATA_TYPE, "computeType|dataType", "mathPrec"), \
    INNER_INTEGER(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, "mode", "mode"), \
    ROW(INTEGERS, CONVOLUTION_PRE_PADDINGS, INT64, "lowerPadA|padLowerA|padA", "pad_lower|pad", \
        .inner = true, .count_id = API_ATTR_CONVOLUTION_SPATIAL_DIMS), \
    INNER_INTEGERS(CONVOLUTION_POST_PADDINGS, INT64, "upperPadA|padUpperA|padA", "pad_upper|pad"), \
    INNER_INTEGERS(CONVOLUTION_FILTER_STRIDES, INT64, "strideA", "stride"), \
    INNER_INTEGERS(CONVOLUTION_DILATIONS, INT64, "dilationA", "dilation"), \
    FACTOR(CONVOLUTION_##direction##_ALPHA, "alpha", "alpha"), \
    FACTOR(CONVOLUTION_##direction##_BETA, "beta", "beta")

#define RESAMPLE(direction) \
    INNER_INTEGER(RESAMPLE_MODE, RESAMPLE_MODE, "mode", "mode"), \
    INNER_INTEGER(RESAMPLE_COMP_TYPE, DATA_TYPE, "compType", "compType"), \
    INNER_INTEGER(RESAMPLE_NAN_PROPAGATION, NAN_PROPOGATION, "nanOpt", "nanOpt"), \
    INNER_INTEGER(RESAMPLE_PADDING_MODE, PADDING_MODE, "paddingMode", "paddingMode"), \
    INNER_INTEGER(RESAMPLE_SPATIAL_DIMS, INT64, "nbSpatialDims", "nbSpatialDims"), \
    INNER_INTEGERS(RESAMPLE_WINDOW_DIMS, FRACTION, "windowDimA", "windowDim"), \
    INNER_INTEGERS(RESAMPLE_PRE_PADDINGS, FRACTION, "prePaddingA", "prePad"), \
    INNER_INTEGERS(RESAMPLE_POST_PADDINGS, FRACTION, "postPaddingA", "postPad"), \
    INNER_INTEGERS(RESAMPLE_STRIDES, FRACTION, "strideA", "stride"), \
    REAL(RESAMPLE_##direction##_ALPHA, "alpha", "alpha"), \
    REAL(RESAMPLE_##direction##_BETA, "beta", "beta")

#define BAND(name, axis, pad, output) \
    IN(name##_XDESC, "#0", "X"), \
    OUT(name##_YDESC, output, "Y"), \
    INTEGER(name##_LOWER_BANDWIDTH, INT64, "#1", "lower_bandwidth"), \
    INTEGER(name##_UPPER_BANDWIDTH, INT64, "#2", "upper_bandwidth"), \
    INTEGER(name##_AXIS, INT64, axis, "axis"), \
    FACTOR(name##_PAD_VALUE, pad, "pad_value")

#define ATTENTION_EXTRAS(name) \
    NESTED(GRAPH, name##_SUBGRAPH, "subgraph", "subgraph"), \
    OPTIONAL(INTEGER, name##_SUBGRAPH_INPUT_UID, INT64, "subgraphInputUid", "subgraphInputUid", \
             -1), \
    OPTIONAL(INTEGER, name##_SUBGRAPH_OUTPUT_UID, INT64, "subgraphOutputUid", \
             "subgraphOutputUid", -1), \
    IN(name##_DROPOUT_SEED_DESC, "dropoutSeedDesc", "dropoutSeed"), \
    IN(name##_DROPOUT_OFFSET_DESC, "dropoutOffsetDesc", "dropoutOffset"), \
    OPTIONAL(REAL, name##_DROPOUT_PROBABILITY, FLOAT, "dropoutProbability", \
             "dropoutProbability", 0)

#define ROPE(name) \
    IN(name##_FREQSDESC, "#2", "freqs"), \
    OPTIONAL(REAL, name##_OUTPUT_SCALE, FLOAT, NULL, "output_scale", 1), \
    INTEGER(name##_ROPE_DIM, INT64, NULL, "rope_dim")

static const ApiOperation rows[] = {
    {OPERATION(CONVOLUTION_FORWARD, "convolution_forward"),
     .flags = OPERATION_CONVOLUTION, ACCUMULATES_BY(CONVOLUTION_FORWARD_BETA),
     INNER(CONVOLUTION, CONVOLUTION_FORWARD_CONV_DESC, "convDesc"), .derived = CONVOLUTION_DERIVED,
     ATTRIBUTES(IN(CONVOLUTION_FORWARD_X, "xDesc", "X"),
                IN(CONVOLUTION_FORWARD_W, "wDesc", "W"),
                OUT(CONVOLUTION_FORWARD_Y, "yDesc", "Y"),
                CONVOLUTION(FORWARD))},
    {OPERATION(CONVOLUTION_BACKWARD_DATA, "convolution_backward_data"),
     .flags = OPERATION_CONVOLUTION, ACCUMULATES_BY(CONVOLUTION_BWD_DATA_BETA),
     INNER(CONVOLUTION, CONVOLUTION_BWD_DATA_CONV_DESC, "convDesc"), .derived = CONVOLUTION_DERIVED,
     ATTRIBUTES(OUT(CONVOLUTION_BWD_DATA_DX, "dxDesc", "dX"),
                IN(CONVOLUTION_BWD_DATA_W, "wDesc", "W"),
                IN(CONVOLUTION_BWD_DATA_DY, "dyDesc", "dY"),
                CONVOLUTION(BWD_DATA))},
    {OPERATION(CONVOLUTION_BACKWARD_FILTER, "convolution_backward_filter"),
     .flags = OPERATION_CONVOLUTION, ACCUMULATES_BY(CONVOLUTION_BWD_FILTER_BETA),
     INNER(CONVOLUTION, CONVOLUTION_BWD_FILTER_CONV_DESC, "convDesc"), .derived = CONVOLUTION_DERIVED,
     ATTRIBUTES(IN(CONVOLUTION_BWD_FILTER_X, "xDesc", "X"),
                OUT(CONVOLUTION_BWD_FILTER_DW, "dwDesc", "dW"),
                IN(CONVOLUTION_BWD_FILTER_DY, "dyDesc", "dY"),
                CONVOLUTION(BWD_FILTER))},
    {OPERATION(POINTWISE, "pointwise"),
     INNER(POINTWISE, POINTWISE_PW_DESCRIPTOR, "pwDesc"),
     ATTRIBUTES(INNER_INTEGER(POINTWISE_MODE, POINTWISE_MODE, "mode", "pointwiseMode"),
                INNER_INTEGER(POINTWISE_MATH_PREC, DATA_TYPE, "mathPrec", "mathPrec"),
                INNER_INTEGER(POINTWISE_NAN_PROPAGATION, NAN_PROPOGATION, "nanOpt", NULL),
                INNER_INTEGER(POINTWISE_AXIS, INT64, NULL, "axis"),
                INNER_REAL(POINTWISE_RELU_LOWER_CLIP, "ReluLowerClip", "lowerClip"),
                INNER_REAL(POINTWISE_RELU_UPPER_CLIP, "ReluUpperClip", "upperClip"),
                INNER_REAL(POINTWISE_RELU_LOWER_CLIP_SLOPE, "ReluLowerClipSlope", "lowerClipSlope"),
                INNER_REAL(POINTWISE_ELU_ALPHA, "EluAlpha", "alpha"),
                INNER_REAL(POINTWISE_SOFTPLUS_BETA, "SoftplusBeta", "beta"),
                INNER_REAL(POINTWISE_SWISH_BETA, NULL, "beta"),
                IN(POINTWISE_XDESC, "xDesc", "X"),
                IN(POINTWISE_BDESC, "bDesc", "B"),
                IN(POINTWISE_TDESC, "tDesc", "T"),
                IN(POINTWISE_DYDESC, "dyDesc", "dY"),
                OUT(POINTWISE_YDESC, "yDesc", "Y"),
                OUT(POINTWISE_DXDESC, "dxDesc", "dX"),
                FACTOR(POINTWISE_ALPHA1, "alpha1", "alpha1"),
                FACTOR(POINTWISE_ALPHA2, "alpha2", "alpha2"))},
    {OPERATION(MATMUL, "matmul"), .flags = OPERATION_MATMUL,
     INNER(MATMUL, MATMUL_DESC, "matmulDesc"),
     ATTRIBUTES(IN(MATMUL_ADESC, "aDesc", "matA"),
                IN(MATMUL_BDESC, "bDesc", "matB"),
                OUT(MATMUL_CDESC, "cDesc", "matC"),
                INDEX(MATMUL_GEMM_M_OVERRIDE_DESC, NULL, "mOverride", LENGTHS,
                      SIZE(MATMUL_CDESC, -2)),
                INDEX(MATMUL_GEMM_N_OVERRIDE_DESC, NULL, "nOverride", LENGTHS,
                      SIZE(MATMUL_CDESC, -1)),
                INDEX(MATMUL_GEMM_K_OVERRIDE_DESC, NULL, "kOverride", LENGTHS,
                      SIZE(MATMUL_ADESC, -1)),
                INNER_INTEGER(MATMUL_COMP_TYPE, DATA_TYPE, "mathPrec", "mathPrec"),
                INNER_REAL(MATMUL_PADDING_VALUE, NULL, "paddingValue"),
                {ATTRIBUTE_INTEGER, NOT_SETTABLE, .json = "paddingDataType"})},
    {OPERATION(REDUCTION, "reduction"), .flags = OPERATION_ATOMIC_FUSED,
     INNER(REDUCTION, REDUCTION_DESC, "reduceDesc"),
     ATTRIBUTES(IN(REDUCTION_XDESC, "xDesc", "X"),
                OUT(REDUCTION_YDESC, "yDesc", "Y"),
                INNER_INTEGER(REDUCTION_OPERATOR, REDUCTION_OPERATOR_TYPE, "reduceOp",
                    "reductionOp"),
                INNER_INTEGER(REDUCTION_COMP_TYPE, DATA_TYPE, "mathPrec", "mathPrec"),
                INNER_INTEGER(REDUCTION_IS_DETERMINISTIC, BOOLEAN, NULL, "isDeterministic"),
                INDEX(REDUCTION_GROUP_OFFSET_DESC, NULL, "groupOffset", OFFSETS,
                      SIZE(REDUCTION_XDESC, 1), .divided_by = SIZE(REDUCTION_GROUP_OFFSET_DESC, 0)),
                // With a subgraph as its operator it can have several inputs and outputs.
                ROW(TENSORS, OPERATION_REDUCTION_XDESC, BACKEND_DESCRIPTOR, NULL, "xStreams",
                    .role = ROLE_INPUT),
                ROW(TENSORS, OPERATION_REDUCTION_YDESC, BACKEND_DESCRIPTOR, NULL, "yStreams",
                    .role = ROLE_OUTPUT),
                INTEGERS(REDUCTION_DIMS, INT64, NULL, "reductionDims"),
                NESTED(GRAPH, REDUCTION_SUBGRAPH, NULL, "subgraph"),
                INTEGERS(REDUCTION_SUBGRAPH_LHS_UIDS, INT64, NULL, "subgraphLhsUids"),
                INTEGERS(REDUCTION_SUBGRAPH_RHS_UIDS, INT64, NULL, "subgraphRhsUids"),
                INTEGERS(REDUCTION_SUBGRAPH_OUTPUT_UIDS, INT64, NULL, "subgraphOutputUids"),
                INTEGERS(REDUCTION_SUBGRAPH_COMPUTE_TYPES, DATA_TYPE, NULL, "subgraphComputeTypes"),
                INTEGERS(REDUCTION_IDENTITY_VALUE_TYPES, DATA_TYPE, NULL, "identityValueTypes"),
                INTEGERS(REDUCTION_IDENTITY_VALUES, VOID_PTR, NULL, "identityValues"))},
    {OPERATION(RESHAPE, "reshape"), .flags = OPERATION_MOVES_DATA,
     ATTRIBUTES(IN(RESHAPE_XDESC, "inputDesc", "X"),
                OUT(RESHAPE_YDESC, "outputDesc", "Y"),
                OPTIONAL(INTEGER, RESHAPE_MODE, RESHAPE_MODE, NULL, "mode",
                         API_RESHAPE_VIEW_ONLY))},
    {OPERATION(TRANSPOSE, "transpose"), .flags = OPERATION_MOVES_DATA,
     ATTRIBUTES(IN(TRANSPOSE_XDESC, "inputDesc", "X"),
                OUT(TRANSPOSE_YDESC, "outputDesc", "Y"),
                INTEGERS(TRANSPOSE_PERMUTATION, INT64, "permutation", "permutation"))},
    {OPERATION(SLICE, "slice"), .flags = OPERATION_MOVES_DATA,
     ATTRIBUTES(IN(SLICE_XDESC, "inputDesc", "X"),
                OUT(SLICE_YDESC, "outputDesc", "Y"),
                INTEGERS(SLICE_START_INDICES, INT64, "startIndices", "startIndices"),
                INTEGERS(SLICE_LIMIT_INDICES, INT64, "limitIndices", "limitIndices"),
                INTEGERS(SLICE_STRIDES, INT64, "strides", "strides"))},
    {OPERATION(CONCAT, "concat"), .flags = OPERATION_MOVES_DATA,
     ACCUMULATES_BY(CONCAT_INPLACE_INDEX),
     ATTRIBUTES(ROW(TENSORS, OPERATION_CONCAT_INPUT_DESCS, BACKEND_DESCRIPTOR, "desc_ptr",
                    "inputDescs", .role = ROLE_INPUT),
                OUT(CONCAT_OUTPUT_DESC, "outputDesc", "outputDesc"),
                INTEGER(CONCAT_AXIS, INT64, "axis", "axis"),
                INTEGER(CONCAT_INPLACE_INDEX, INT64, "inplaceIndex", "inplaceIndex"))},
    {OPERATION(RNG, "rng"),
     INNER(RNG, RNG_DESC, "rngDesc"),
     ATTRIBUTES(OUT(RNG_YDESC, "yDesc", "Y"),
                INTEGER(RNG_SEED, INT64, "seed", "seed"),
                IN(RNG_SEED, NULL, "seedTensor"),
                IN(RNG_OFFSET_DESC, NULL, "offset"),
                INNER_INTEGER(RNG_DISTRIBUTION, RNG_DISTRIBUTION, "distribution", "distribution"),
                INNER_REAL(RNG_NORMAL_DIST_MEAN, "normalDistMean", "normal_dist_mean"),
                INNER_REAL(RNG_NORMAL_DIST_STANDARD_DEVIATION, "normalDistStdDev",
                           "normal_dist_std_dev"),
                INNER_REAL(RNG_UNIFORM_DIST_MAXIMUM, "uniformMax", "uniform_dist_max"),
                INNER_REAL(RNG_UNIFORM_DIST_MINIMUM, "uniformMin", "uniform_dist_min"),
                INNER_REAL(RNG_BERNOULLI_DIST_PROBABILITY, "bernoulliProbability",
                           "bernoulli_dist_probability"))},
    {OPERATION(NORM_FORWARD, "norm_forward"),
     ATTRIBUTES(INTEGER(NORM_FWD_MODE, NORM_MODE, "mode", "mode"),
                INTEGER(NORM_FWD_PHASE, NORM_FWD_PHASE, "fmode", "fmode"),
                IN(NORM_FWD_XDESC, "xDesc", "X"),
                OUT(NORM_FWD_YDESC, "yDesc", "Y"),
                IN(NORM_FWD_SCALE_DESC, "scaleDesc", "Scale"),
                IN(NORM_FWD_BIAS_DESC, "biasDesc", "Bias"),
                TENSOR(NORM_FWD_MEAN_DESC, "meanDesc", "Mean", .role = ROLE_UPDATE),
                TENSOR(NORM_FWD_INV_VARIANCE_DESC, "invVarianceDesc", "InvVariance",
                       .role = ROLE_UPDATE, .content = CONTENT_POSITIVE),
                POSITIVE(NORM_FWD_EPSILON_DESC, "epsilonDesc", "epsilonDesc"),
                POSITIVE(NORM_FWD_EXP_AVG_FACTOR_DESC, "expAvgFactor", "expavgfactorDesc"),
                IN(NORM_FWD_INPUT_RUNNING_MEAN_DESC, "inRunMeanDesc", "InRunningMean"),
                POSITIVE(NORM_FWD_INPUT_RUNNING_VAR_DESC, "inRunVarDesc", "InRunningVar"),
                OUT(NORM_FWD_OUTPUT_RUNNING_MEAN_DESC, "outRunMeanDesc", "OutRunningMean"),
                OUT(NORM_FWD_OUTPUT_RUNNING_VAR_DESC, "outRunVarDesc", "OutRunningVar"),
                PEERS(NORM_FWD_PEER_STAT_DESCS))},
    {OPERATION(NORM_BACKWARD, "norm_backward"),
     ATTRIBUTES(INTEGER(NORM_BWD_MODE, NORM_MODE, "mode", "mode"),
                IN(NORM_BWD_XDESC, "xDesc", "X"),
                IN(NORM_BWD_DYDESC, "dyDesc", "DY"),
                OUT(NORM_BWD_DXDESC, "dxDesc", "DX"),
                IN(NORM_BWD_MEAN_DESC, "meanDesc", "Mean"),
                POSITIVE(NORM_BWD_INV_VARIANCE_DESC, "invVarianceDesc", "InvVariance"),
                IN(NORM_BWD_SCALE_DESC, "scaleDesc", "Scale"),
                POSITIVE(NORM_BWD_EPSILON_DESC, "epsilonDesc", "epsilonDesc"),
                OUT(NORM_BWD_DSCALE_DESC, "dScaleDesc", "DScale"),
                OUT(NORM_BWD_DBIAS_DESC, "dBiasDesc", "DBias"),
                PEERS(NORM_BWD_PEER_STAT_DESCS))},
    {OPERATION(RESAMPLE_FWD, "resample_forward"), ACCUMULATES_BY(RESAMPLE_FWD_BETA),
     INNER(RESAMPLE, RESAMPLE_FWD_DESC, "resampleDesc"),
     ATTRIBUTES(IN(RESAMPLE_FWD_XDESC, "xDesc", "X"),
                OUT(RESAMPLE_FWD_YDESC, "yDesc", "Y"),
                OUT(RESAMPLE_FWD_IDXDESC, "idxDesc", "Idx"),
                RESAMPLE(FWD))},
    {OPERATION(RESAMPLE_BWD, "resample_backward"), ACCUMULATES_BY(RESAMPLE_BWD_BETA),
     INNER(RESAMPLE, RESAMPLE_BWD_DESC, "resampleDesc"),
     ATTRIBUTES(OUT(RESAMPLE_BWD_DXDESC, "dxDesc", "dX"),
                IN(RESAMPLE_BWD_DYDESC, "dyDesc", "dY"),
                IN(RESAMPLE_BWD_XDESC, NULL, "X"),
                IN(RESAMPLE_BWD_YDESC, NULL, "Y"),
                INDEX(RESAMPLE_BWD_IDXDESC, "idxDesc", "Idx", ZEROS),
                RESAMPLE(BWD))},
    {OPERATION(GEN_STATS, "statistics"), .flags = OPERATION_ATOMIC_FUSED,
     ATTRIBUTES(INTEGER(GENSTATS_MODE, GENSTATS_MODE, "mode", NULL),
                INTEGER(GENSTATS_MATH_PREC, DATA_TYPE, "prec", "mathPrec"),
                IN(GENSTATS_XDESC, "xDesc", "X"),
                OUT(GENSTATS_SUMDESC, "sumDesc", "Sum"),
                OUT(GENSTATS_SQSUMDESC, "sqSumDesc", "SqSum"))},
    {OPERATION(BN_FINALIZE_STATISTICS, "batch_norm_finalize"), .derived = "isTrain",
     ATTRIBUTES(INTEGER(BN_FINALIZE_STATS_MODE, BN_FINALIZE_STATS_MODE, NULL, "mode"),
                INTEGER(BN_FINALIZE_MATH_PREC, DATA_TYPE, NULL, "mathPrec"),
                IN(BN_FINALIZE_Y_SUM_DESC, "ySumDesc", "ySum"),
                POSITIVE(BN_FINALIZE_Y_SQ_SUM_DESC, "ySqSumDesc", "ySqSum"),
                IN(BN_FINALIZE_SCALE_DESC, "bnScaleDesc", "bnScale"),
                IN(BN_FINALIZE_BIAS_DESC, "bnBiasDesc", "bnBias"),
                IN(BN_FINALIZE_PREV_RUNNING_MEAN_DESC, "bnPrevRunningMeanDesc",
                    "bnPrevRunningMean"),
                POSITIVE(BN_FINALIZE_PREV_RUNNING_VAR_DESC, "bnPrevRunningVarDesc",
                    "bnPrevRunningVar"),
                OUT(BN_FINALIZE_UPDATED_RUNNING_MEAN_DESC, "bnUpdatedRunningMeanDesc",
                    "bnUpdatedRunningMean"),
                OUT(BN_FINALIZE_UPDATED_RUNNING_VAR_DESC, "bnUpdatedRunningVarDesc",
                    "bnUpdatedRunningVar"),
                OUT(BN_FINALIZE_SAVED_MEAN_DESC, "bnSavedMeanDesc", "bnSavedMean"),
                OUT(BN_FINALIZE_SAVED_INV_STD_DESC, "bnSavedInvStdDesc", "bnSavedInvStd"),
                OUT(BN_FINALIZE_EQ_SCALE_DESC, "bnEqScaleDesc", "bnEqScale"),
                OUT(BN_FINALIZE_EQ_BIAS_DESC, "bnEqBiasDesc", "bnEqBias"),
                IN(BN_FINALIZE_ACCUM_COUNT_DESC, "bnAccumCntDesc", "accumCntValTensor"),
                POSITIVE(BN_FINALIZE_EPSILON_DESC, "bnEpsilonDesc", "epsilonValTensor"),
                POSITIVE(BN_FINALIZE_EXP_AVERATE_FACTOR_DESC, "bnExpAverageFactorDesc",
                    "expAverageFactorValTensor"))},
    {OPERATION(BN_BWD_WEIGHTS, "batch_norm_backward_weights"), .flags = OPERATION_ATOMIC_FUSED,
     ATTRIBUTES(INTEGER(BN_BWD_WEIGHTS_MATH_PREC, DATA_TYPE, "mathPrec", "mathPrec"),
                IN(BN_BWD_WEIGHTS_X_DESC, "xDesc", "xDesc"),
                IN(BN_BWD_WEIGHTS_DY_DESC, "dyDesc", "dyDesc"),
                IN(BN_BWD_WEIGHTS_MEAN_DESC, "bnMeanDesc", "BNmeanDesc"),
                POSITIVE(BN_BWD_WEIGHTS_INVSTD_DESC, "bnInvstdDesc", "BNinvstdDesc"),
                IN(BN_BWD_WEIGHTS_BN_SCALE_DESC, "bnScaleDesc", "BNscaleDesc"),
                OUT(BN_BWD_WEIGHTS_DBN_SCALE_DESC, "dGammaDesc", "dGammaDesc"),
                OUT(BN_BWD_WEIGHTS_DBN_BIAS_DESC, "dBetaDesc", "dBetaDesc"),
                OUT(BN_BWD_WEIGHTS_EQ_DY_SCALE_DESC, "eqDyScaleDesc", "eqDyScaleDesc"),
                OUT(BN_BWD_WEIGHTS_EQ_X_SCALE_DESC, "eqXScaleDesc", "eqXScaleDesc"),
                OUT(BN_BWD_WEIGHTS_EQ_BIAS, "eqBiasDesc", "eqBiasDesc"))},
    {OPERATION(PAGED_CACHE_LOAD, "paged_cache_load"), .flags = OPERATION_MOVES_DATA,
     ATTRIBUTES(IN(PAGED_CACHE_LOAD_CONTAINER_DESC, "#0", "container"),
                INDEX(PAGED_CACHE_LOAD_SEQUENCE_DESC, "#1", "sequence", LENGTHS,
                      SIZE(PAGED_CACHE_LOAD_PAGE_TABLE_DESC, 2),
                      SIZE(PAGED_CACHE_LOAD_CONTAINER_DESC, 2)),
                INDEX(PAGED_CACHE_LOAD_PAGE_TABLE_DESC, "#2", "pageTable", CYCLE,
                      SIZE(PAGED_CACHE_LOAD_CONTAINER_DESC, 0)),
                OUT(PAGED_CACHE_LOAD_YDESC, "#3", "Y"))},
    {OPERATION(SDPA_FWD, "attention_forward"), .flags = OPERATION_ATTENTION,
     ATTRIBUTES(IN(SDPA_FWD_QDESC, "qDesc", "Q"),
                IN(SDPA_FWD_KDESC, "kDesc", "K"),
                IN(SDPA_FWD_VDESC, "vDesc", "V"),
                OUT(SDPA_FWD_ODESC, "oDesc", "O"),
                OUT(SDPA_FWD_STATSDESC, "statsDesc", "stats"),
                POSITIVE(SDPA_FWD_SCALEDESC, "scaleDesc", "scale"),
                IN(SDPA_FWD_BLOCK_MASK_DESC, "blockMaskDesc", "blockMask"),
                INDEX(SDPA_FWD_PAGE_TABLE_KDESC, "pageTableKDesc", "pageTableK", CYCLE,
                      SIZE(SDPA_FWD_KDESC, 0)),
                INDEX(SDPA_FWD_PAGE_TABLE_VDESC, "pageTableVDesc", "pageTableV", CYCLE,
                      SIZE(SDPA_FWD_VDESC, 0)),
                INDEX(SDPA_FWD_SEQ_LEN_QDESC, "seqLenQDesc", "seqLenQ", LENGTHS,
                      SIZE(SDPA_FWD_QDESC, 2)),
                INDEX(SDPA_FWD_SEQ_LEN_KVDESC, "seqLenKVDesc", "seqLenKV", LENGTHS,
                      SIZE(SDPA_FWD_VDESC, 2),
                      SIZE(SDPA_FWD_PAGE_TABLE_VDESC, 2)),
                INDEX(SDPA_FWD_CU_SEQ_LEN_QDESC, "cuSeqLenQDesc", "cuSeqLenQ", OFFSETS,
                      SIZE(SDPA_FWD_QDESC, 2)),
                INDEX(SDPA_FWD_CU_SEQ_LEN_KVDESC, "cuSeqLenKVDesc", "cuSeqLenKV", OFFSETS,
                      SIZE(SDPA_FWD_VDESC, 2), SIZE(SDPA_FWD_PAGE_TABLE_VDESC, 2)),
                NESTED(OPERATION, SDPA_FWD_SOFTMAX_DESC, "softmaxDesc", "softmax"),
                ATTENTION_EXTRAS(SDPA_FWD),
                OUT(SDPA_FWD_DROPOUT_RNG_DUMP_DESC, "dropoutRngDumpDesc", "dropoutRngDump"),
                INTEGER(SDPA_FWD_UNFUSE_FMA, BOOLEAN, "unfuseFma", "unfuseFma"),
                OPTIONAL(INTEGER, SDPA_FWD_COMP_TYPE, DATA_TYPE, "computeType", "computeType",
                         API_DATA_FLOAT),
                POSITIVE(SDPA_FWD_DESCALE_QDESC, "descaleQDesc", "descaleQ"),
                POSITIVE(SDPA_FWD_DESCALE_KDESC, "descaleKDesc", "descaleK"),
                POSITIVE(SDPA_FWD_DESCALE_VDESC, "descaleVDesc", "descaleV"),
                POSITIVE(SDPA_FWD_DESCALE_SDESC, "descaleSDesc", "descaleS"),
                POSITIVE(SDPA_FWD_SCALE_SDESC, "scaleSDesc", "scaleS"),
                POSITIVE(SDPA_FWD_SCALE_ODESC, "scaleODesc", "scaleO"),
                OUT(SDPA_FWD_AMAX_SDESC, "amaxSDesc", "amaxS"),
                OUT(SDPA_FWD_AMAX_ODESC, "amaxODesc", "amaxO"))},
    {OPERATION(SDPA_BWD, "attention_backward"), .flags = OPERATION_ATTENTION | OPERATION_ATOMIC,
     ATTRIBUTES(IN(SDPA_BWD_QDESC, "qDesc", "Q|qDesc"),
                IN(SDPA_BWD_KDESC, "kDesc", "K|kDesc"),
                IN(SDPA_BWD_VDESC, "vDesc", "V|vDesc"),
                IN(SDPA_BWD_ODESC, "oDesc", "O|oDesc"),
                IN(SDPA_BWD_DODDESC, "dODesc", "dODesc"),
                IN(SDPA_BWD_STATSDESC, "statsDesc", "stats|statsDesc"),
                POSITIVE(SDPA_BWD_SCALEDESC, "scaleDesc", "scale|scaleDesc"),
                INDEX(SDPA_BWD_SEQ_LEN_QDESC, "seqLenQDesc", "seqLenQ|seqLenQDesc", LENGTHS,
                      SIZE(SDPA_BWD_QDESC, 2)),
                INDEX(SDPA_BWD_SEQ_LEN_KVDESC, "seqLenKVDesc", "seqLenKV|seqLenKVDesc", LENGTHS,
                      SIZE(SDPA_BWD_VDESC, 2)),
                INDEX(SDPA_BWD_CU_SEQ_LEN_QDESC, "cuSeqLenQDesc", "cuSeqLenQDesc", OFFSETS,
                      SIZE(SDPA_BWD_QDESC, 2)),
                INDEX(SDPA_BWD_CU_SEQ_LEN_KVDESC, "cuSeqLenKVDesc", "cuSeqLenKVDesc", OFFSETS,
                      SIZE(SDPA_BWD_VDESC, 2)),
                OUT(SDPA_BWD_DQDESC, "dQDesc", "dQDesc"),
                OUT(SDPA_BWD_DKDESC, "dKDesc", "dKDesc"),
                OUT(SDPA_BWD_DVDESC, "dVDesc", "dVDesc"),
                IN(SDPA_BWD_SINK_DESC, "sinkDesc", "sinkDesc"),
                OUT(SDPA_BWD_DSINK_DESC, "dSinkDesc", "dSinkDesc"),
                OUT(SDPA_BWD_DBIAS_DESC, "dBiasDesc", "dBiasDesc"),
                OPTIONAL(INTEGER, SDPA_BWD_MAX_TOTAL_SEQ_LEN_Q, INT64, "maxTotalSeqLenQ",
                         "maxTotalSeqLenQ", -1),
                OPTIONAL(INTEGER, SDPA_BWD_MAX_TOTAL_SEQ_LEN_KV, INT64, "maxTotalSeqLenKV",
                         "maxTotalSeqLenKV", -1),
                ATTENTION_EXTRAS(SDPA_BWD))},
    {OPERATION(SOFTMAX, "softmax"),
     ATTRIBUTES(IN(SOFTMAX_XDESC, "xDesc", "X"),
                OUT(SOFTMAX_YDESC, "yDesc", "Y"),
                OUT(SOFTMAX_STATS_DESC, "statsDesc", "statsDesc"),
                OUT(SOFTMAX_MAX_DESC, "maxDesc", "maxDesc"),
                OUT(SOFTMAX_SUM_EXP_DESC, "sumExpDesc", "sumExpDesc"),
                IN(SOFTMAX_SINK_DESC, "sinkDesc", "sinkDesc"),
                INTEGER(SOFTMAX_STATS_LOG2, BOOLEAN, "statsLog2", "statsLog2"))},
    {OPERATION(DIAGONAL_BAND_MASK, "diagonal_band_mask"),
     ATTRIBUTES(IN(DIAGONAL_BAND_MASK_XDESC, "xDesc", "X"),
                IN(DIAGONAL_BAND_MASK_BDESC, "bDesc", "B"),
                OUT(DIAGONAL_BAND_MASK_YDESC, "yDesc", "Y"),
                INTEGER(DIAGONAL_BAND_MASK_COMPARISON_MODE, POINTWISE_MODE, "comparison_mode",
                        "comparisonMode"),
                INDEX(DIAGONAL_BAND_MASK_SEQ_LEN_QDESC, "seqLenQDesc", "seqLenQDesc", LENGTHS,
                      SIZE(DIAGONAL_BAND_MASK_XDESC, -2)),
                INDEX(DIAGONAL_BAND_MASK_SEQ_LEN_KVDESC, "seqLenKVDesc", "seqLenKVDesc", LENGTHS,
                      SIZE(DIAGONAL_BAND_MASK_XDESC, -1)),
                INDEX(DIAGONAL_BAND_MASK_CU_SEQ_LEN_QDESC, "cuSeqLenQDesc", "cuSeqLenQDesc",
                      OFFSETS, SIZE(DIAGONAL_BAND_MASK_XDESC, -2)),
                INDEX(DIAGONAL_BAND_MASK_CU_SEQ_LEN_KVDESC, "cuSeqLenKVDesc", "cuSeqLenKVDesc",
                      OFFSETS, SIZE(DIAGONAL_BAND_MASK_XDESC, -1)),
                INDEX(DIAGONAL_BAND_MASK_LEFT_BOUND_DESC, "leftBoundDesc", "leftBoundDesc", LENGTHS,
                      SIZE(DIAGONAL_BAND_MASK_XDESC, -1)),
                INDEX(DIAGONAL_BAND_MASK_SHIFT_RIGHT_BOUND_DESC, "shiftRightBoundDesc",
                      "shiftRightBoundDesc", ZEROS))},
    {OPERATION(ROPE_FWD, "rope_forward"),
     ATTRIBUTES(IN(ROPE_FWD_XDESC, "#0", "X"),
                OUT(ROPE_FWD_YDESC, "#1", "Y"),
                ROPE(ROPE_FWD))},
    {OPERATION(ROPE_BWD, "rope_backward"),
     ATTRIBUTES(IN(ROPE_BWD_DYDESC, "#0", "DY"),
                OUT(ROPE_BWD_DXDESC, "#1", "DX"),
                ROPE(ROPE_BWD))},
    {OPERATION(BLOCK_SCALE_QUANTIZE, "block_scale_quantize"),
     ATTRIBUTES(IN(BLOCK_SCALE_QUANTIZE_XDESC, "xDesc", "X"),
                OUT(BLOCK_SCALE_QUANTIZE_YDESC, "yDesc", "Y"),
                OUT(BLOCK_SCALE_QUANTIZE_SCALE_DESC, "scaleDesc", "scale"),
                INTEGER(BLOCK_SCALE_QUANTIZE_MATH_PREC, DATA_TYPE, "prec", "mathPrec"),
                INTEGER(BLOCK_SCALE_QUANTIZE_BLOCK_SIZE, INT32, "block_size", "block_size"))},
    {OPERATION(BLOCK_SCALE_DEQUANTIZE, "block_scale_dequantize"),
     ATTRIBUTES(IN(BLOCK_SCALE_DEQUANTIZE_XDESC, "xDesc", "X"),
                POSITIVE(BLOCK_SCALE_DEQUANTIZE_SCALE_DESC, "scaleDesc", "scale"),
                OUT(BLOCK_SCALE_DEQUANTIZE_YDESC, "yDesc", "Y"),
                INTEGER(BLOCK_SCALE_DEQUANTIZE_MATH_PREC, DATA_TYPE, "prec", "mathPrec"),
                INTEGER(BLOCK_SCALE_DEQUANTIZE_NEG_SCALE, BOOLEAN, NULL, "is_neg_scale"),
                INTEGERS(BLOCK_SCALE_DEQUANTIZE_BLOCK_SIZE, INT32, "block_size", "block_size"))},
    {OPERATION(MOE_GROUPED_MATMUL, "grouped_matmul"), .flags = OPERATION_MATMUL,
     ATTRIBUTES(INTEGER(MOE_GROUPED_MATMUL_MODE, MOE_GROUPED_MATMUL_MODE, "#0", "mode"),
                INTEGER(MOE_GROUPED_MATMUL_MATH_PREC, DATA_TYPE, "#1", "mathPrec"),
                IN(MOE_GROUPED_MATMUL_TOKEN_DESC, "#2", "token"),
                IN(MOE_GROUPED_MATMUL_WEIGHT_DESC, "#3", "weight"),
                INDEX(MOE_GROUPED_MATMUL_FIRST_TOKEN_OFFSET_DESC, "#4", "firstTokenOffset", OFFSETS,
                      SIZE(MOE_GROUPED_MATMUL_TOKEN_DESC, 1),
                      .divided_by = SIZE(MOE_GROUPED_MATMUL_FIRST_TOKEN_OFFSET_DESC, 0)),
                OUT(MOE_GROUPED_MATMUL_OUTPUT_DESC, "#5", "output"),
                INDEX(MOE_GROUPED_MATMUL_TOKEN_INDEX_DESC, "#6", "tokenIndex", CYCLE,
                      SIZE(MOE_GROUPED_MATMUL_TOKEN_DESC, 1),
                      .divided_by = SIZE(MOE_GROUPED_MATMUL_TOP_K, 0)),
                INDEX(MOE_GROUPED_MATMUL_TOKEN_KS_DESC, "#7", "tokenKs", CYCLE,
                      SIZE(MOE_GROUPED_MATMUL_TOP_K, 0)),
                INTEGER(MOE_GROUPED_MATMUL_TOP_K, INT32, "#8", "topK"))},
    {OPERATION(MOE_GROUPED_MATMUL_BWD, "grouped_matmul_backward"), .flags = OPERATION_MATMUL,
     ATTRIBUTES(INTEGER(MOE_GROUPED_MATMUL_BWD_MATH_PREC, DATA_TYPE, "#0", "mathPrec"),
                IN(MOE_GROUPED_MATMUL_BWD_DOUTPUT_DESC, "#1", "dOutput"),
                IN(MOE_GROUPED_MATMUL_BWD_TOKEN_DESC, "#2", "token"),
                INDEX(MOE_GROUPED_MATMUL_BWD_FIRST_TOKEN_OFFSET_DESC, "#3", "firstTokenOffset",
                      OFFSETS, SIZE(MOE_GROUPED_MATMUL_BWD_TOKEN_DESC, 1),
                      .divided_by = SIZE(MOE_GROUPED_MATMUL_BWD_FIRST_TOKEN_OFFSET_DESC, 0)),
                OUT(MOE_GROUPED_MATMUL_BWD_DWEIGHT_DESC, "#4", "dWeight"))},
    {OPERATION(SIGNAL, "signal"),
     ATTRIBUTES(INTEGER(SIGNAL_MODE, SIGNAL_MODE, "mode", "mode"),
                INTEGER(SIGNAL_VALUE, INT64, "signalValue", "value"),
                // Nothing else will ever set the flag that a wait is for.
                INDEX(SIGNAL_FLAGDESC, "flagDesc", "flagDesc", COPY, SIZE(SIGNAL_VALUE, 0)),
                IN(SIGNAL_XDESC, "xDesc", "X|xDesc"),
                OUT(SIGNAL_YDESC, "yDesc", "Y|yDesc"))},
    {OPERATION(EXPAND_BAND_MATRIX, "expand_band_matrix"),
     ATTRIBUTES(BAND(EXPAND_BAND_MATRIX, "#5", "#6", "#7"),
                INDEX(EXPAND_BAND_MATRIX_KV_TOKEN_OFFSET_DESC, "#3", "kvOffset", ZEROS),
                INDEX(EXPAND_BAND_MATRIX_SPECULATIVE_MASK_DESC, "#4", NULL, ZEROS))},
    {OPERATION(CONTRACT_BAND_MATRIX, "contract_band_matrix"),
     ATTRIBUTES(BAND(CONTRACT_BAND_MATRIX, "#4", "#5", "#6"),
                INTEGER(CONTRACT_BAND_MAX_TOKEN_VALUE, INT64, "#3", "max_token"))},
};
// clang-format on

const ApiOperation *api_operation_at(size_t index) {
    return index < COUNT_OF(rows) ? &rows[index] : NULL;
}

// Reading a graph asks for hundreds of names, so they are indexed once.
static Map rows_by_name, attributes_by_name;

static uint64_t attribute_key(const ApiOperation *row, LoggedForm form, Slice name) {
    return hash_slice((uint64_t)(row - rows) * (FORM_INNER_TREE + 1) + form, name);
}

static void index_attribute(const ApiOperation *row, size_t index, LoggedForm form,
                            const char *names) {
    static Arena sets;
    Slice rest = slice_of(names != NULL ? names : "");
    for (Slice name; slice_take_piece(&rest, '|', &name);) {
        uint64_t key = attribute_key(row, form, name);
        AttributeSet *set = map_get(&attributes_by_name, key);
        set = set != NULL ? set : ARENA_NEW(&sets, AttributeSet, 1);
        *set |= (AttributeSet)1 << index;
        map_put(&attributes_by_name, key, set);
    }
}

static void index_names(void) {
    for (const ApiOperation *row = rows; row < rows + COUNT_OF(rows); row++) {
        assert(row->attribute_count <= 8 * sizeof(AttributeSet));
        map_put(&rows_by_name, hash_slice(0, slice_of(row->logged)), (void *)row);
        for (size_t i = 0; i < row->attribute_count; i++) {
            const ApiAttribute *attribute = &row->attributes[i];
            index_attribute(row, i, FORM_JSON, attribute->json);
            index_attribute(row, i, attribute->inner ? FORM_INNER_TREE : FORM_TREE,
                            attribute->tree);
        }
    }
}

static pthread_once_t indexed = PTHREAD_ONCE_INIT;

const ApiOperation *api_operation(Slice logged) {
    pthread_once(&indexed, index_names);
    return map_get(&rows_by_name, hash_slice(0, logged));
}

AttributeSet api_attributes_named(const ApiOperation *row, LoggedForm form, Slice name) {
    pthread_once(&indexed, index_names);
    const AttributeSet *set =
        row != NULL ? map_get(&attributes_by_name, attribute_key(row, form, name)) : NULL;
    return set != NULL ? *set : 0;
}
