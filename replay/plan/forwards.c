// The forward call that makes the state for a backward call, out of that call's own arguments.
#include "replay/plan/derive.h"

static void batch_norm_forward(const Edit *call) {
    edit_rename(call, "alpha=alphaDataDiff beta=betaDataDiff yDesc=dyDesc zDesc=dzDesc "
                      "bnScaleBiasMeanVarDesc=dBnScaleBiasDesc|bnGammaBetaDiffDesc "
                      "normScaleBiasDesc=dNormScaleBiasDesc "
                      "saveMean=savedMean saveInvVariance=savedInvVariance");
    edit_set_new_buffer(call, "yData");
    edit_set_new_buffer(call, "bnBiasData");
    edit_set_new_buffer(call, "normBiasData");
    if (field_is_null(edit_get(call, "zDesc"))) {
        edit_set_null(call, "zData");
    } else {
        edit_set_new_buffer(call, "zData");
    }
    edit_set_integer(call, "exponentialAverageFactor", 1);
    edit_set_null(call, "resultRunningMeanData");
    edit_set_null(call, "resultRunningVarianceData");
}

static const Derivation forwards[] = {
    {"cudnnBatchNormalizationBackward", "cudnnBatchNormalizationForwardTraining",
     .edit = batch_norm_forward},
    {"cudnnBatchNormalizationBackwardEx", "cudnnBatchNormalizationForwardTrainingEx",
     .edit = batch_norm_forward},
    {"cudnnNormalizationBackward", "cudnnNormalizationForwardTraining", .edit = batch_norm_forward},
};

const Derivation *derive_forward_of(const char *function) {
    return derivation_find(forwards, COUNT_OF(forwards), function);
}
