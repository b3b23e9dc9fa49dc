#include "model/api/successors.h"

#include "model/api/missing_arguments.h"

enum { PACKED_LAYOUT = 1, INFERENCE = 0, TRAINING = 1 };

void translate_algorithm_query(const Edit *call) {
    if (edit_get(call, "srcDesc|diffDesc") == NULL) {
        complete_algorithm_query(call);
    }
    edit_set_integer(call, "requestedAlgoCount", 1);
}

// A descriptor for each time step becomes one for the packed sequences.
static void join_steps(const Edit *call, const char *name, const char *logged_name) {
    const Argument *logged = edit_get(call, logged_name);
    Edit step = edit_begin(call->arena, NULL, logged);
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
void translate_rnn_call(const Edit *call) {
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
    if (tensor_of_descriptor(edit_get(call, "wDesc|dwDesc"), call->arena, &weights) &&
        tensor_span(&weights, &bytes)) {
        edit_set_integer(call, "weightSpaceSize", (int64_t)bytes);
    }
}

void translate_rnn_training(const Edit *call) {
    translate_rnn_call(call);
    edit_set_integer(call, "fwdMode", TRAINING);
}

void translate_rnn_inference(const Edit *call) {
    translate_rnn_call(call);
    edit_set_integer(call, "fwdMode", INFERENCE);
    edit_set_integer(call, "reserveSpaceSize", 0);
    edit_set_null(call, "reserveSpace");
}
