// Batch normalisation, and the general normalisation functions of 8.x that mirror it.
#include "model/api/forward_calls.h"
#include "model/api/missing_arguments.h"
#include "model/api/rows.h"

#define ACTIVATION_OR_NULL ACTIVATION("activationDesc")
#define BN_STATISTICS "bnScaleBiasMeanVarDesc"
#define BN_GRADIENTS "dBnScaleBiasDesc|bnGammaBetaDiffDesc"
#define BN_RESERVE_QUERY "cudnnGetBatchNormalizationTrainingExReserveSpaceSize"
#define NORM_RESERVE_QUERY "cudnnGetNormalizationTrainingReserveSpaceSize"
#define NORM_MODES INT("mode"), INT("normOps"), INT("algo")

#define BN_SCALE_AND_BIAS                                                                          \
    TENSOR(BN_STATISTICS), IN("bnScaleData", BN_STATISTICS), IN("bnBiasData", BN_STATISTICS)
#define NORM_SCALE_AND_BIAS                                                                        \
    TENSOR("normScaleBiasDesc"), IN("normScaleData", "normScaleBiasDesc"),                         \
        IN("normBiasData", "normScaleBiasDesc")
#define TRAINING_STATISTICS(shape)                                                                 \
    UPDATE("resultRunningMeanData", shape),                                                        \
        POSITIVE("resultRunningVarianceData", shape, ROLE_UPDATE), DOUBLE("epsilon"),              \
        STATE_OUT("saveMean|resultSaveMeanData", shape),                                           \
        STATE_OUT("saveInvVariance|resultSaveInvVarianceData", shape)
#define SAVED_STATISTICS(shape)                                                                    \
    STATE_IN("savedMean", shape), POSITIVE("savedInvVariance", shape, ROLE_STATE_IN)
#define GRADIENT_SCALARS                                                                           \
    SCALAR("alphaDataDiff"), SCALAR("betaDataDiff"), SCALAR("alphaParamDiff"),                     \
        SCALAR("betaParamDiff")
#define DATA_GRADIENT(shape, data) TENSOR(shape), BLENDED(data, shape, "betaDataDiff")
#define PARAMETER_GRADIENT(data, shape) BLENDED(data, shape, "betaParamDiff")
#define FUSED_GRADIENTS                                                                            \
    TENSOR_IN("xDesc", "xData"), TENSOR_IN("yDesc", "yData"), TENSOR_IN("dyDesc", "dyData"),       \
        DATA_GRADIENT("dzDesc", "dzData"), DATA_GRADIENT("dxDesc", "dxData")
#define GRADIENT_SHAPES                                                                            \
    TENSOR("xDesc"), TENSOR("yDesc"), TENSOR("dyDesc"), TENSOR("dzDesc"), TENSOR("dxDesc")
#define SPACES(workspace_query, reserve_role, reserve_query)                                       \
    WORKSPACE("workSpace|workspace", "workSpaceSizeInBytes", workspace_query),                     \
        SIZE("workSpaceSizeInBytes"),                                                              \
        RESERVE("reserveSpace", "reserveSpaceSizeInBytes", reserve_role, reserve_query),           \
        SIZE("reserveSpaceSizeInBytes")

static const ApiFunction rows[] = {
    {SETUP("cudnnDeriveBNTensorDescriptor", BLANK("resultBnDesc", api_tensor), TENSOR("dataDesc"),
           INT("mode"))},
    {QUERY("cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize", HANDLE, INT("mode"),
           INT("bnOps"), TENSOR("xDesc"), TENSOR("zDesc"), TENSOR("yDesc"), TENSOR(BN_STATISTICS),
           ACTIVATION_OR_NULL, RESULT("sizeInBytes"))},
    {QUERY("cudnnGetBatchNormalizationBackwardExWorkspaceSize", HANDLE, INT("mode"), INT("bnOps"),
           GRADIENT_SHAPES, TENSOR(BN_GRADIENTS), ACTIVATION_OR_NULL, RESULT("sizeInBytes")),
     .complete = complete_batch_norm_query},
    {QUERY(BN_RESERVE_QUERY, HANDLE, INT("mode"), INT("bnOps"), ACTIVATION_OR_NULL, TENSOR("xDesc"),
           RESULT("sizeInBytes"))},
    // The log calls it estimatedInvVariance, but it is the variance.
    {COMPUTE("cudnnBatchNormalizationForwardInference", "batch_norm_inference", HANDLE, INT("mode"),
             SCALAR("alpha"), SCALAR("beta"), TENSOR_IN("xDesc", "xData"),
             TENSOR_OUT("yDesc", "yData"), BN_SCALE_AND_BIAS, IN("estimatedMean", BN_STATISTICS),
             POSITIVE("estimatedInvVariance", BN_STATISTICS, ROLE_INPUT), DOUBLE("epsilon"))},
    {COMPUTE("cudnnBatchNormalizationForwardTraining", "batch_norm_forward", HANDLE, INT("mode"),
             SCALAR("alpha"), SCALAR("beta"), TENSOR_IN("xDesc", "xData"),
             TENSOR_OUT("yDesc", "yData"), BN_SCALE_AND_BIAS, DOUBLE("exponentialAverageFactor"),
             TRAINING_STATISTICS(BN_STATISTICS))},
    {COMPUTE("cudnnBatchNormalizationForwardTrainingEx", "batch_norm_forward", HANDLE, INT("mode"),
             INT("bnOps"), SCALAR("alpha"), SCALAR("beta"), TENSOR_IN("xDesc", "xData"),
             TENSOR_IN("zDesc", "zData"), TENSOR_OUT("yDesc", "yData"), BN_SCALE_AND_BIAS,
             DOUBLE("exponentialAverageFactor"), TRAINING_STATISTICS(BN_STATISTICS),
             ACTIVATION_OR_NULL,
             SPACES("cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize", ROLE_STATE_OUT,
                    BN_RESERVE_QUERY)),
     NESTS("cudnnGetStream", 1)},
    {COMPUTE("cudnnBatchNormalizationBackward", "batch_norm_backward", HANDLE, INT("mode"),
             GRADIENT_SCALARS, TENSOR_IN("xDesc", "xData"), TENSOR_IN("dyDesc", "dyData"),
             DATA_GRADIENT("dxDesc", "dxData"), TENSOR(BN_GRADIENTS),
             IN("bnScaleData", BN_GRADIENTS), PARAMETER_GRADIENT("dBnScaleData", BN_GRADIENTS),
             PARAMETER_GRADIENT("dBnBiasData", BN_GRADIENTS), DOUBLE("epsilon"),
             SAVED_STATISTICS(BN_GRADIENTS)),
     FORWARD_CALL("cudnnBatchNormalizationForwardTraining", derive_batch_norm_forward)},
    {COMPUTE("cudnnBatchNormalizationBackwardEx", "batch_norm_backward", HANDLE, INT("mode"),
             INT("bnOps"), GRADIENT_SCALARS, FUSED_GRADIENTS, TENSOR(BN_GRADIENTS),
             IN("bnScaleData", BN_GRADIENTS), IN("bnBiasData", BN_GRADIENTS),
             PARAMETER_GRADIENT("dBnScaleData", BN_GRADIENTS),
             PARAMETER_GRADIENT("dBnBiasData", BN_GRADIENTS), DOUBLE("epsilon"),
             SAVED_STATISTICS(BN_GRADIENTS), ACTIVATION_OR_NULL,
             SPACES("cudnnGetBatchNormalizationBackwardExWorkspaceSize", ROLE_STATE_IN,
                    BN_RESERVE_QUERY)),
     NESTS("cudnnGetStream", 1),
     FORWARD_CALL("cudnnBatchNormalizationForwardTrainingEx", derive_batch_norm_forward)},

    {SETUP("cudnnDeriveNormTensorDescriptor", BLANK("derivedNormScaleBiasDesc", api_tensor),
           BLANK("derivedNormMeanVarDesc", api_tensor), TENSOR("xDesc"), INT("mode"),
           INT("groupCnt"))},
    {QUERY("cudnnGetNormalizationForwardTrainingWorkspaceSize", HANDLE, NORM_MODES, TENSOR("xDesc"),
           TENSOR("zDesc"), TENSOR("yDesc"), TENSOR("normScaleBiasDesc"), ACTIVATION_OR_NULL,
           TENSOR("normMeanVarDesc"), RESULT("sizeInBytes"), INT("groupCnt"))},
    {QUERY("cudnnGetNormalizationBackwardWorkspaceSize", HANDLE, NORM_MODES, GRADIENT_SHAPES,
           TENSOR("dNormScaleBiasDesc"), ACTIVATION_OR_NULL, TENSOR("normMeanVarDesc"),
           RESULT("sizeInBytes"), INT("groupCnt"))},
    {QUERY(NORM_RESERVE_QUERY, HANDLE, NORM_MODES, ACTIVATION_OR_NULL, TENSOR("xDesc"),
           RESULT("sizeInBytes"), INT("groupCnt"))},
    {COMPUTE("cudnnNormalizationForwardInference", "normalization_inference", HANDLE, NORM_MODES,
             SCALAR("alpha"), SCALAR("beta"), TENSOR_IN("xDesc", "xData"), NORM_SCALE_AND_BIAS,
             TENSOR_IN("normMeanVarDesc", "estimatedMean"),
             POSITIVE("estimatedVariance", "normMeanVarDesc", ROLE_INPUT),
             TENSOR_IN("zDesc", "zData"), ACTIVATION_OR_NULL, TENSOR_OUT("yDesc", "yData"),
             DOUBLE("epsilon"), INT("groupCnt"))},
    {COMPUTE("cudnnNormalizationForwardTraining", "normalization_forward", HANDLE, NORM_MODES,
             SCALAR("alpha"), SCALAR("beta"), TENSOR_IN("xDesc", "xData"), NORM_SCALE_AND_BIAS,
             DOUBLE("exponentialAverageFactor"), TENSOR("normMeanVarDesc"),
             TRAINING_STATISTICS("normMeanVarDesc"), ACTIVATION_OR_NULL,
             TENSOR_IN("zDesc", "zData"), TENSOR_OUT("yDesc", "yData"),
             SPACES("cudnnGetNormalizationForwardTrainingWorkspaceSize", ROLE_STATE_OUT,
                    NORM_RESERVE_QUERY),
             INT("groupCnt")),
     NESTS("cudnnGetStream", 1)},
    {COMPUTE(
         "cudnnNormalizationBackward", "normalization_backward", HANDLE, NORM_MODES,
         GRADIENT_SCALARS, FUSED_GRADIENTS, TENSOR_IN("dNormScaleBiasDesc", "normScaleData"),
         IN("normBiasData", "dNormScaleBiasDesc"),
         PARAMETER_GRADIENT("dNormScaleData", "dNormScaleBiasDesc"),
         PARAMETER_GRADIENT("dNormBiasData", "dNormScaleBiasDesc"), DOUBLE("epsilon"),
         TENSOR("normMeanVarDesc"), SAVED_STATISTICS("normMeanVarDesc"), ACTIVATION_OR_NULL,
         SPACES("cudnnGetNormalizationBackwardWorkspaceSize", ROLE_STATE_IN, NORM_RESERVE_QUERY),
         INT("groupCnt")),
     NESTS("cudnnGetStream", 1),
     FORWARD_CALL("cudnnNormalizationForwardTraining", derive_batch_norm_forward)},
};

const ApiFamily api_normalization = {rows, COUNT_OF(rows)};
