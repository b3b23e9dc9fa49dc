// What stands in for the functions that newer versions of cuDNN dropped.
#include "replay/plan/derive.h"

enum { PACKED_LAYOUT = 1, INFERENCE = 0, TRAINING = 1 };

static void ask_for_best_algorithm(const Edit *call) {
    if (edit_get(call, "srcDesc|diffDesc") == NULL) {
        const Field *completed = derive_complete(
            call->store, call->recipe, "cudnnGetConvolutionForwardAlgorithm", call->block);
        edit_adopt(call, "srcDesc", field_child(completed, "srcDesc"));
    }
    edit_set_integer(call, "requestedAlgoCount", 1);
}

// A descriptor for each time step becomes one for the packed sequences.
static void join_steps(const Edit *call, const char *name, const char *logged_name) {
    const Field *logged = edit_get(call, logged_name);
    Edit step = edit_begin(call->store, NULL, logged);
    Integers dims = edit_integers(&step, "dimA");
    if (dims.count < 2 || edit_get(&step, "seqLengthArray") != NULL) {
        edit_adopt(call, name, logged);
        return;
    }
    int64_t steps = edit_integer(call, "seqLength", 1);
    const int64_t joined[] = {steps, dims.items[0], dims.items[1]};
    Edit data = edit_add_block(call, name, "cudnnRNNDataDescriptor_t");
    edit_adopt(&data, "dataType", edit_get(&step, "dataType"));
    edit_set_integers(&data, "dimA", (Integers){joined, COUNT_OF(joined)});
    edit_set_repeated(&data, "seqLengthArray", dims.items[0], steps);
    edit_set_integer(&data, "layout", PACKED_LAYOUT);
    edit_set_integer(&data, "assumed", true);
}

// The old descriptor learns its data type and input size from each call's input.
static void modernise(const Edit *call) {
    join_steps(call, "xDesc", "xDesc|dxDesc");
    join_steps(call, "yDesc", "yDesc");
    Integers input = edit_integers(call, "xDesc.dimA");
    Edit rnn = edit_within(call, "rnnDesc");
    edit_adopt(&rnn, "dataType", edit_get(call, "xDesc.dataType"));
    edit_set_integer(&rnn, "inputSize", input.count == 3 ? input.items[2] : 0);
    edit_rename(call, "hDesc=hxDesc cDesc=cxDesc weightSpace=w dweightSpace=dw "
                      "workSpace=workSpace|workspace workSpaceSize=workSpaceSizeInBytes "
                      "reserveSpaceSize=reserveSpaceSizeInBytes");
    edit_set_new_buffer(call, "devSeqLengths");
    edit_set_integer(call, "addGrad", 0);
    Tensor weights;
    uint64_t bytes = 0;
    if (tensor_read(edit_get(call, "wDesc|dwDesc"), &call->store->scratch, &weights) &&
        tensor_span(&weights, &bytes)) {
        edit_set_integer(call, "weightSpaceSize", (int64_t)bytes);
    }
}

static void rnn_training(const Edit *call) {
    modernise(call);
    edit_set_integer(call, "fwdMode", TRAINING);
}

static void rnn_inference(const Edit *call) {
    modernise(call);
    edit_set_integer(call, "fwdMode", INFERENCE);
    edit_set_integer(call, "reserveSpaceSize", 0);
    edit_set_null(call, "reserveSpace");
}

#define GET_ALGORITHM(direction)                                                                   \
    {                                                                                              \
        "cudnnGetConvolution" direction "Algorithm",                                               \
            "cudnnGetConvolution" direction "Algorithm_v7", ask_for_best_algorithm,                \
            "it takes no preference or memory limit", 8                                            \
    }
#define AS_OF_9 "the input's type and size went into the RNN descriptor", 9

static const Derivation translations[] = {
    GET_ALGORITHM("Forward"),
    GET_ALGORITHM("BackwardData"),
    GET_ALGORITHM("BackwardFilter"),
    {"cudnnRNNForwardInference|cudnnRNNForwardInferenceEx", "cudnnRNNForward", rnn_inference,
     AS_OF_9},
    {"cudnnRNNForwardTraining|cudnnRNNForwardTrainingEx", "cudnnRNNForward", rnn_training, AS_OF_9},
    {"cudnnRNNBackwardData|cudnnRNNBackwardDataEx", "cudnnRNNBackwardData_v8", modernise, AS_OF_9},
    {"cudnnRNNBackwardWeights|cudnnRNNBackwardWeightsEx", "cudnnRNNBackwardWeights_v8", modernise,
     AS_OF_9},
    {"cudnnGetRNNWorkspaceSize|cudnnGetRNNTrainingReserveSize", "cudnnGetRNNTempSpaceSizes",
     rnn_training, AS_OF_9},
    {"cudnnGetRNNParamsSize", "cudnnGetRNNWeightSpaceSize", modernise, AS_OF_9},
    {"cudnnGetRNNLinLayerMatrixParams|cudnnGetRNNLinLayerBiasParams", "cudnnGetRNNWeightParams",
     modernise, AS_OF_9},
};

const Derivation *derive_translation_of(const char *function) {
    return derivation_find(translations, COUNT_OF(translations), function);
}
