#include "model/api/missing_arguments.h"

// Vectorised descriptors print their channels in vectors, and are set in numbers.
static void count_channels_singly(const Edit *descriptor, const DataType *type) {
    Integers dims = integers_copy(edit_integers(descriptor, "dimA"), descriptor->arena);
    if (dims.count >= 2 && dims.items[1] >= 0 && dims.items[1] <= INT32_MAX) {
        ((int64_t *)dims.items)[1] *= type->bits / api_data_type(type->lane)->bits;
        edit_set_integers(descriptor, "scalarDimA", dims);
    }
}

void complete_filter(const Edit *filter) {
    const DataType *type = api_data_type(edit_integer(filter, "dataType", -1));
    if (type != NULL && edit_integer(filter, "format", 0) == API_TENSOR_NCHW_VECT_C) {
        count_channels_singly(filter, type);
    }
}

// A tensor that is set by its strides prints like one that is set as NCHW_VECT_C, but cuDNN does
// not take it for vectorised.
void complete_tensor(const Edit *descriptor) {
    int64_t id = edit_integer(descriptor, "dataType", -1);
    Tensor tensor;
    if ((id == API_DATA_INT8x4 || id == API_DATA_UINT8x4 || id == API_DATA_INT8x32) &&
        tensor_of_descriptor(descriptor->block, descriptor->arena, &tensor) &&
        tensor_is_packed(&tensor, false)) {
        edit_set_integer(descriptor, "format", API_TENSOR_NCHW_VECT_C);
        count_channels_singly(descriptor, tensor.type);
    }
}

void complete_activation(const Edit *activation) {
    if (edit_integer(activation, "mode", 0) == API_ACTIVATION_SWISH) {
        edit_assume(activation,
                    "the beta of a swish activation is not logged; the default was used");
    }
}

static size_t count_until_last_nonzero(Integers integers) {
    while (integers.count > 0 && integers.items[integers.count - 1] == 0) {
        integers.count--;
    }
    return integers.count;
}

// Its arrays print at full length, with zeros for the dimensions that it does not have.
void complete_transform(const Edit *transform) {
    size_t folded = count_until_last_nonzero(edit_integers(transform, "foldA"));
    size_t before = count_until_last_nonzero(edit_integers(transform, "padBeforeA"));
    size_t after = count_until_last_nonzero(edit_integers(transform, "padAfterA"));
    size_t padded = before > after ? before : after;
    edit_set_integer(transform, "nbDims",
                     (int64_t)(folded > 0   ? folded + 2
                               : padded > 4 ? padded
                                            : 4));
    if (folded == 0) {
        edit_set_null(transform, "foldA");
    }
}

void complete_dropout(const Edit *dropout) {
    double probability = 0;
    argument_real(edit_get(dropout, "dropout"), &probability);
    if (edit_integer(dropout, "nstates", 0) > 0) {
        edit_set_integer(dropout, "withStates", true);
        edit_set_new_buffer(dropout, "states");
    } else if (probability != 0 || edit_integer(dropout, "seed", 1) != 0) {
        edit_set_integer(dropout, "withoutStates", true);
        edit_set_null(dropout, "states");
    } else {
        return;
    }
    edit_set_integer(dropout, "stateSizeInBytes", 0);
}

// The channels are not logged, since the descriptor does not keep them.
void complete_transformer(const Edit *transformer) {
    Integers grid = edit_integers(transformer, "gridDimA");
    if (grid.count == 4) {
        const int64_t dims[] = {grid.items[0], 1, grid.items[1], grid.items[2]};
        edit_set_integers(transformer, "dimA", (Integers){dims, COUNT_OF(dims)});
    }
}

void complete_transformer_call(const Edit *call) {
    Edit transformer = edit_begin(call->arena, NULL, edit_get(call, "stDesc"));
    Integers theta = edit_integers(&transformer, "thetaDimA");
    theta.count = theta.count > 3 ? 3 : theta.count;
    int64_t type = edit_integer(&transformer, "dataType", API_DATA_FLOAT);
    edit_add_shape(call, "thetaDesc", type, theta);
    edit_add_shape(call, "gridDesc", type, edit_integers(&transformer, "gridDimA"));
}

void complete_batch_norm_query(const Edit *call) {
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

void complete_set_tensor(const Edit *call) {
    if (!argument_is_null(edit_get(call, "value"))) {
        edit_set_scalar(call, "value", edit_integer(call, "srcDestDesc.dataType", API_DATA_FLOAT),
                        1);
        edit_assume(call, "its value is not logged; 1 was used");
    }
}

void complete_lrn_backward(const Edit *call) {
    edit_rename(call, "yDesc=dyDesc");
    edit_set_new_buffer(call, "y");
    edit_assume(call, "y is not logged; it was given the shape of dy");
}

static int64_t item_or_one(Integers integers, size_t index) {
    return index < integers.count && integers.items[index] > 0 && integers.items[index] <= INT32_MAX
               ? integers.items[index]
               : 1;
}

// The columns have a row for each tap of the filter and a column for each output position.
void complete_im2col(const Edit *call) {
    Integers input = edit_integers(call, "srcDesc.dimA");
    Integers filter = edit_integers(call, "filterDesc.dimA");
    Integers pads = edit_integers(call, "convDesc.padA");
    Integers strides = edit_integers(call, "convDesc.strideA");
    Integers dilations = edit_integers(call, "convDesc.dilationA");
    int64_t dims[TENSOR_RANK_LIMIT] = {item_or_one(input, 0), item_or_one(input, 1)};
    size_t count = 2;
    for (size_t i = 0; i < pads.count && count + 2 <= COUNT_OF(dims); i++) {
        int64_t taps = item_or_one(filter, i + 2);
        int64_t padded =
            item_or_one(input, i + 2) + (pads.items[i] > 0 ? 2 * item_or_one(pads, i) : 0);
        int64_t positions =
            (padded - (taps - 1) * item_or_one(dilations, i) - 1) / item_or_one(strides, i) + 1;
        dims[count++] = taps;
        dims[count++] = positions > 0 ? positions : 1;
    }
    edit_add_shape(call, "columnsDesc", edit_integer(call, "srcDesc.dataType", API_DATA_FLOAT),
                   (Integers){dims, count});
}

// 7.x logs the filter twice, and the input not at all.
void complete_algorithm_query(const Edit *call) {
    Integers output = edit_integers(call, "destDesc.dimA");
    Integers filter = edit_integers(call, "filterDesc.dimA");
    Integers pads = edit_integers(call, "convDesc.padA");
    Integers strides = edit_integers(call, "convDesc.strideA");
    Integers dilations = edit_integers(call, "convDesc.dilationA");
    int64_t groups = edit_integer(call, "convDesc.groupCount", 1);
    if (edit_get(call, "srcDesc") != NULL || output.count != pads.count + 2 ||
        output.count > TENSOR_RANK_LIMIT) {
        return;
    }
    int64_t dims[TENSOR_RANK_LIMIT] = {
        item_or_one(output, 0), item_or_one(filter, 1) * item_or_one((Integers){&groups, 1}, 0)};
    for (size_t i = 0; i < pads.count; i++) {
        dims[i + 2] = (item_or_one(output, i + 2) - 1) * item_or_one(strides, i) +
                      (item_or_one(filter, i + 2) - 1) * item_or_one(dilations, i) + 1 -
                      (pads.items[i] > 0 ? 2 * item_or_one(pads, i) : 0);
    }
    edit_add_shape(call, "srcDesc", edit_integer(call, "filterDesc.dataType", API_DATA_FLOAT),
                   (Integers){dims, output.count});
    edit_assume(call, "its input is not logged; the smallest that gives its output was used");
}

void complete_reorder(const Edit *call) {
    int64_t outputs = item_or_one(edit_integers(call, "filterDesc.dimA"), 0);
    edit_add_shape(call, "biasDesc", API_DATA_FLOAT, (Integers){&outputs, 1});
}
