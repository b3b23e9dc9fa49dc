// What the log leaves out of a call or descriptor, or prints in another form than its setter takes.
#include "replay/plan/derive.h"

// A vectorised filter prints its channels in vectors, and is set in numbers.
static void complete_filter(const Edit *filter) {
    const DataType *type = api_data_type(edit_integer(filter, "dataType", -1));
    Integers dims;
    if (type == NULL || edit_integer(filter, "format", 0) != API_TENSOR_NCHW_VECT_C ||
        !field_integers(edit_get(filter, "dimA"), &filter->store->scratch, &dims) ||
        dims.count < 2 || dims.items[1] < 0 || dims.items[1] > INT32_MAX) {
        return;
    }
    ((int64_t *)dims.items)[1] *= type->bits / api_data_type(type->lane)->bits;
    edit_set_integers(filter, "filterDimA", dims);
}

static void complete_batch_norm_query(const Edit *call) {
    if (edit_get(call, "activationDesc") != NULL) {
        return;
    }
    if (edit_integer(call, "bnOps", 0) == 0) {
        edit_set_null(call, "activationDesc");
        return;
    }
    Edit activation = edit_add_block(call, "activationDesc", "cudnnActivationDescriptor_t");
    edit_set_integer(&activation, "mode", API_ACTIVATION_RELU);
    edit_set_integer(&activation, "reluNanOpt", API_NOT_PROPAGATE_NAN);
    edit_set_integer(&activation, "coef", 0);
    edit_assume(call, "its activation is not logged; ReLU, the only one that it fuses, was used");
}

static const Derivation completions[] = {
    {"cudnnFilterDescriptor_t", .edit = complete_filter},
    {"cudnnGetBatchNormalizationBackwardExWorkspaceSize", .edit = complete_batch_norm_query},
};

const Field *derive_complete(RecipeStore *store, Recipe *recipe, const char *name,
                             const Field *fields) {
    const Derivation *completion = derivation_find(completions, COUNT_OF(completions), name);
    if (completion == NULL) {
        return fields;
    }
    Edit edit = edit_begin(store, recipe, fields);
    completion->edit(&edit);
    return edit.block;
}
