// The call that makes the state for a backward call, out of that call's own arguments.
#include "replay/plan/derive.h"

static void batch_norm_forward(const Edit *call) {
    edit_rename(call, "alpha=alphaDataDiff beta=betaDataDiff yDesc=dyDesc zDesc=dzDesc "
                      "bnScaleBiasMeanVarDesc=dBnScaleBiasDesc|bnGammaBetaDiffDesc "
                      "normScaleBiasDesc=dNormScaleBiasDesc "
                      "saveMean=savedMean saveInvVariance=savedInvVariance");
    edit_set_new_buffers(call, "yData bnBiasData normBiasData zData");
    if (field_is_null(edit_get(call, "zDesc"))) {
        edit_set_null(call, "zData");
    }
    edit_set_integer(call, "exponentialAverageFactor", 1);
    edit_set_nulls(call, "resultRunningMeanData resultRunningVarianceData");
}

static void dropout_forward(const Edit *call) {
    edit_rename(call, "xdesc=dxdesc ydesc=dydesc");
    edit_set_new_buffers(call, "x y");
}

static void rnn_forward(const Edit *call) {
    edit_set_integer(call, "fwdMode", 1);
    edit_set_new_buffers(call, "x");
    edit_set_nulls(call, "hy cy");
}

static void old_rnn_forward(const Edit *call) {
    edit_rename(call, "xDesc=dxDesc hyDesc=hxDesc cyDesc=cxDesc");
    rnn_forward(call);
}

// The weight gradients are not told of the cell state, whose shape follows from the hidden one's.
static void add_cell_state(const Edit *call, const char *name, const char *hidden_name) {
    Integers hidden =
        edit_integers(call, arena_printf(&call->store->scratch, "%s.dimA", hidden_name));
    if (hidden.count < 3) {
        edit_set_null(call, name);
        return;
    }
    const int64_t dims[] = {hidden.items[0], hidden.items[1],
                            edit_integer(call, "rnnDesc.hiddenSize", 0)};
    edit_add_shape(call, name, edit_integer(call, "xDesc.dataType", API_DATA_FLOAT),
                   (Integers){dims, COUNT_OF(dims)});
}

static void rnn_backward_data(const Edit *call) {
    add_cell_state(call, "cDesc", "hDesc");
    edit_set_new_buffers(call, "dy dx weightSpace");
    edit_set_nulls(call, "dhy dhx cx dcy dcx");
}

static void old_rnn_backward_data(const Edit *call) {
    add_cell_state(call, "cxDesc", "hxDesc");
    edit_rename(call, "dyDesc=yDesc dxDesc=xDesc wDesc=dwDesc dhyDesc=hxDesc dhxDesc=hxDesc "
                      "dcyDesc=cxDesc dcxDesc=cxDesc");
    edit_set_new_buffers(call, "dy dx w");
    edit_set_nulls(call, "dhy dhx cx dcy dcx");
}

static void attention_forward(const Edit *call) {
    edit_rename(call, "qDesc=dqDesc kDesc=dkDesc vDesc=dvDesc oDesc=doDesc "
                      "devSeqLengthsQO=devSeqLengthsDQDO devSeqLengthsKV=devSeqLengthsDKDV");
    edit_set_integer(call, "currIdx", -1);
    edit_set_new_buffers(call, "out");
    edit_set_null(call, "residuals");
}

static void attention_backward_data(const Edit *call) {
    edit_rename(call, "dqDesc=qDesc dkDesc=kDesc dvDesc=vDesc");
    edit_set_new_buffers(call, "dqueries dkeys dvalues devSeqLengthsDQDO devSeqLengthsDKDV");
}

static const Derivation forwards[] = {
    {"cudnnBatchNormalizationBackward", "cudnnBatchNormalizationForwardTraining",
     .edit = batch_norm_forward},
    {"cudnnBatchNormalizationBackwardEx", "cudnnBatchNormalizationForwardTrainingEx",
     .edit = batch_norm_forward},
    {"cudnnNormalizationBackward", "cudnnNormalizationForwardTraining", .edit = batch_norm_forward},
    {"cudnnDropoutBackward", "cudnnDropoutForward", .edit = dropout_forward},
    {"cudnnRNNBackwardData_v8", "cudnnRNNForward", .edit = rnn_forward},
    {"cudnnRNNBackwardWeights_v8", "cudnnRNNBackwardData_v8", .edit = rnn_backward_data},
    {"cudnnRNNBackwardData", "cudnnRNNForwardTraining", .edit = old_rnn_forward},
    {"cudnnRNNBackwardDataEx", "cudnnRNNForwardTrainingEx", .edit = old_rnn_forward},
    {"cudnnRNNBackwardWeights", "cudnnRNNBackwardData", .edit = old_rnn_backward_data},
    {"cudnnRNNBackwardWeightsEx", "cudnnRNNBackwardDataEx", .edit = old_rnn_backward_data},
    {"cudnnMultiHeadAttnBackwardData", "cudnnMultiHeadAttnForward", .edit = attention_forward},
    {"cudnnMultiHeadAttnBackwardWeights", "cudnnMultiHeadAttnBackwardData",
     .edit = attention_backward_data},
};

const Derivation *derive_forward_of(const char *function) {
    return derivation_find(forwards, COUNT_OF(forwards), function);
}
