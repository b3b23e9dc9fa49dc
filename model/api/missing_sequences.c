#include "model/api/missing_sequences.h"

static const char windows_assumption[] =
    "its attention windows are not logged; each was given all keys";
static const char host_labels_assumption[] = "its labels are not logged; valid ones were made up";
static const char device_labels_assumption[] =
    "its labels and their lengths are not logged; valid ones were made up";

bool assumption_is_about_arrays(const char *assumption) {
    return assumption == windows_assumption || assumption == host_labels_assumption ||
           assumption == device_labels_assumption;
}

void complete_rnn(const Edit *rnn) {
    int64_t hidden = edit_integer(rnn, "hiddenSize", 0);
    int64_t projected = edit_integer(rnn, "projSize|recProjSize", 0);
    if (projected > 0 && projected != hidden) {
        edit_set_integer(rnn, "outProjSize", 0);
    } else {
        edit_set_integer(rnn, "projSize", hidden);
    }
}

// The dynamic persistent algorithm has to be compiled for the batch size first.
void complete_rnn_call(const Edit *call) {
    Integers dims = edit_integers(call, "xDesc.dimA");
    if (slice_is(argument_symbol(edit_get(call, "rnnDesc.algo")),
                 "CUDNN_RNN_ALGO_PERSIST_DYNAMIC") &&
        dims.count == 3) {
        Edit rnn = edit_within(call, "rnnDesc");
        edit_set_integer(&rnn, "miniBatch", dims.items[1]);
    }
}

void complete_old_rnn_call(const Edit *call) {
    if (edit_integer(call, "seqLength", 0) > 1) {
        edit_assume(call, "only the first time step's descriptors are logged; every step was given "
                          "its batch size");
    }
}

// No fill and a fill of zero print alike. No fill is by far the commoner.
static void drop_zero_fill(const Edit *descriptor) {
    double fill = 0;
    if (!argument_real(edit_get(descriptor, "paddingFill"), &fill) || fill == 0) {
        edit_set_null(descriptor, "paddingFill");
    }
}

void complete_rnn_data(const Edit *data) {
    static const char *const names[] = {"maxSeqLength", "batchSize", "vectorSize"};
    Integers dims = edit_integers(data, "dimA");
    for (size_t i = 0; dims.count == COUNT_OF(names) && i < dims.count; i++) {
        edit_set_integer(data, names[i], dims.items[i]);
    }
    drop_zero_fill(data);
}

void complete_sequence_data(const Edit *data) {
    static const char *const axes[] = {"TIME", "BATCH", "BEAM", "VECT"};
    static const char *const sizes[] = {"time|dimA.time", "batch|dimA.batch", "beam|dimA.beam",
                                        "vect|dimA.vect"};
    int64_t dims[COUNT_OF(axes)] = {0};
    int64_t order[COUNT_OF(axes)] = {0};
    Slice names = argument_symbol(edit_get(data, "axes"));
    for (size_t place = 0; place < COUNT_OF(axes); place++) {
        Slice name = {0};
        slice_take_piece(&names, ',', &name);
        argument_integer(argument_child(data->block, sizes[place]), &dims[place]);
        for (size_t axis = 0; axis < COUNT_OF(axes); axis++) {
            order[place] = slice_find(name, axes[axis]) != NULL ? (int64_t)axis : order[place];
        }
    }
    edit_set_integer(data, "nbDims", COUNT_OF(axes));
    edit_set_integers(data, "dimA", (Integers){dims, COUNT_OF(dims)});
    edit_set_integers(data, "axes", (Integers){order, COUNT_OF(order)});
    drop_zero_fill(data);
}

void complete_set_sequence_data(const Edit *call) {
    edit_adopt(call, "axes", argument_child(call->block, ""));
    edit_set_integer(call, "seqLengthArraySize",
                     (int64_t)edit_integers(call, "seqLengthArray").count);
}

void complete_attention_windows(const Edit *call) {
    int64_t steps = edit_integer(call, "attnDesc.qoMaxSeqLength", 0);
    int64_t ends[] = {0, edit_integer(call, "attnDesc.kvMaxSeqLength", 0)};
    static const char *const names[] = {"loWinIdx", "hiWinIdx"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!argument_is_null(edit_get(call, names[i]))) {
            edit_set_repeated(call, names[i], steps, ends[i]);
        }
    }
    edit_assume(call, windows_assumption);
}

void complete_attention_gradients(const Edit *call) {
    edit_set_integer(call, "addGrad", 0);
    edit_assume(call, "addGrad is not logged; the gradients were added");
}

// Labels run through the alphabet without the blank, so that no two neighbours need one between.
static void set_labels(const Edit *call, const char *name, Integers lengths) {
    Integers dims = edit_integers(call, "probsDesc.dimA");
    int64_t letters = dims.count == 3 && dims.items[2] > 1 ? dims.items[2] - 1 : 1;
    int64_t total = 0;
    for (size_t i = 0; i < lengths.count && total <= EDIT_LONGEST_ARRAY; i++) {
        total += lengths.items[i] > 0 && lengths.items[i] <= INT32_MAX ? lengths.items[i] : 0;
    }
    if (total > EDIT_LONGEST_ARRAY) {
        edit_set_unreadable(call, name);
        return;
    }
    int64_t *labels = ARENA_NEW(call->arena, int64_t, (size_t)total);
    for (int64_t i = 0; i < total; i++) {
        labels[i] = 1 + i % letters;
    }
    edit_set_integers(call, name, (Integers){labels, (size_t)total});
}

static int64_t ctc_dimension(const Edit *call, size_t index) {
    Integers dims = edit_integers(call, "probsDesc.dimA");
    return index < dims.count ? dims.items[index] : 0;
}

static void add_costs(const Edit *call) {
    int64_t batch = ctc_dimension(call, 1);
    edit_add_shape(call, "costsDesc", edit_integer(call, "probsDesc.dataType", API_DATA_FLOAT),
                   (Integers){&batch, 1});
}

// An array that is too short would make cuDNN read past it, so it is made unreadable instead.
static void complete_lengths(const Edit *call, const char *name, const char *longest) {
    int64_t batch = ctc_dimension(call, 1);
    const Argument *logged = edit_get(call, name);
    if (logged == NULL) {
        edit_set_repeated(call, name, batch, edit_integer(call, longest, 0));
    } else if (!argument_is_null(logged) && (int64_t)edit_integers(call, name).count < batch) {
        edit_set_unreadable(call, name);
    }
}

void complete_host_ctc(const Edit *call) {
    complete_lengths(call, "labelLengths", "maxLabelLength");
    complete_lengths(call, "inputLengths", "maxInputLength");
    if (!argument_is_null(edit_get(call, "labels"))) {
        set_labels(call, "labels", edit_integers(call, "labelLengths"));
    }
    add_costs(call);
    edit_assume(call, host_labels_assumption);
}

void complete_device_ctc_query(const Edit *call) {
    if (!argument_is_null(edit_get(call, "ctcLossDesc"))) {
        Edit descriptor = edit_within(call, "ctcLossDesc");
        edit_adopt(&descriptor, "maxLabelLength", edit_get(call, "maxLabelLength"));
    }
}

void complete_device_ctc(const Edit *call) {
    int64_t steps = ctc_dimension(call, 0);
    int64_t batch = ctc_dimension(call, 1);
    int64_t longest = edit_integer(call, "maxLabelLength", 0);
    complete_device_ctc_query(call);
    edit_set_repeated(call, "inputLengthValues", batch, steps);
    edit_set_repeated(call, "labelLengthValues", batch, longest < steps / 2 ? longest : steps / 2);
    set_labels(call, "labelValues", edit_integers(call, "labelLengthValues"));
    add_costs(call);
    edit_assume(call, device_labels_assumption);
}
