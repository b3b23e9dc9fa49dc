#include "model/api/forward_calls.h"

void derive_batch_norm_forward(const Edit *call) {
    edit_rename(call, "alpha=alphaDataDiff beta=betaDataDiff yDesc=dyDesc zDesc=dzDesc "
                      "bnScaleBiasMeanVarDesc=dBnScaleBiasDesc|bnGammaBetaDiffDesc "
                      "normScaleBiasDesc=dNormScaleBiasDesc "
                      "saveMean=savedMean saveInvVariance=savedInvVariance");
    edit_set_new_buffer(call, "yData bnBiasData normBiasData zData");
    if (argument_is_null(edit_get(call, "zDesc"))) {
        edit_set_null(call, "zData");
    }
    edit_set_integer(call, "exponentialAverageFactor", 1);
    edit_set_null(call, "resultRunningMeanData resultRunningVarianceData");
}

void derive_dropout_forward(const Edit *call) {
    edit_rename(call, "xdesc=dxdesc ydesc=dydesc");
    edit_set_new_buffer(call, "x y");
}

void derive_rnn_forward(const Edit *call) {
    edit_set_integer(call, "fwdMode", 1);
    edit_set_new_buffer(call, "x");
    edit_set_null(call, "hy cy");
}

void derive_old_rnn_forward(const Edit *call) {
    edit_rename(call, "xDesc=dxDesc hyDesc=hxDesc cyDesc=cxDesc");
    derive_rnn_forward(call);
}

// The weight gradients are not told of the cell state, whose shape follows from the hidden one's.
static void add_cell_state(const Edit *call, const char *name, const char *hidden_name) {
    Integers hidden = edit_integers(call, arena_printf(call->arena, "%s.dimA", hidden_name));
    if (hidden.count < 3) {
        edit_set_null(call, name);
        return;
    }
    const int64_t dims[] = {hidden.items[0], hidden.items[1],
                            edit_integer(call, "rnnDesc.hiddenSize", 0)};
    edit_add_shape(call, name, edit_integer(call, "xDesc.dataType", API_DATA_FLOAT),
                   (Integers){dims, COUNT_OF(dims)});
}

void derive_rnn_backward_data(const Edit *call) {
    add_cell_state(call, "cDesc", "hDesc");
    edit_set_new_buffer(call, "dy dx weightSpace");
    edit_set_null(call, "dhy dhx cx dcy dcx");
}

void derive_old_rnn_backward_data(const Edit *call) {
    add_cell_state(call, "cxDesc", "hxDesc");
    edit_rename(call, "dyDesc=yDesc dxDesc=xDesc wDesc=dwDesc dhyDesc=hxDesc dhxDesc=hxDesc "
                      "dcyDesc=cxDesc dcxDesc=cxDesc");
    edit_set_new_buffer(call, "dy dx w");
    edit_set_null(call, "dhy dhx cx dcy dcx");
}

void derive_attention_forward(const Edit *call) {
    edit_rename(call, "qDesc=dqDesc kDesc=dkDesc vDesc=dvDesc oDesc=doDesc "
                      "devSeqLengthsQO=devSeqLengthsDQDO devSeqLengthsKV=devSeqLengthsDKDV");
    edit_set_integer(call, "currIdx", -1);
    edit_set_new_buffer(call, "out");
    edit_set_null(call, "residuals");
}

void derive_attention_backward_data(const Edit *call) {
    edit_rename(call, "dqDesc=qDesc dkDesc=kDesc dvDesc=vDesc");
    edit_set_new_buffer(call, "dqueries dkeys dvalues devSeqLengthsDQDO devSeqLengthsDKDV");
}
