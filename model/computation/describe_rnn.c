#include "model/computation/describe_rnn.h"

#include <inttypes.h>

enum { MOST_LISTED_LENGTHS = 8 };

static const char *name_in(const char *const *names, size_t count, int64_t value) {
    return value >= 0 && (size_t)value < count ? names[value] : NULL;
}

static void add_lengths(Description *description, Integers lengths) {
    int64_t shortest = INT64_MAX;
    int64_t longest = INT64_MIN;
    for (size_t i = 0; i < lengths.count; i++) {
        shortest = lengths.items[i] < shortest ? lengths.items[i] : shortest;
        longest = lengths.items[i] > longest ? lengths.items[i] : longest;
    }
    if (shortest == longest) {
        description_add(description, "length %" PRId64, longest);
    } else if (lengths.count > MOST_LISTED_LENGTHS) {
        description_add(description, "lengths %" PRId64 " to %" PRId64, shortest, longest);
    } else if (lengths.count > 0) {
        description_add(description, "lengths ");
        integers_format(&description->parameters, lengths, "/");
    }
}

static void add_sequences(Description *description, const Argument *arguments,
                          const Argument *input) {
    static const char *const layouts[] = {
        [API_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED] = "time first",
        [API_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED] = "packed",
        [API_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED] = "batch first",
    };
    Integers dims = integers_at(input, "dimA");
    Integers lengths;
    if (!argument_integers(argument_child(input, "seqLengthArray"), &lengths)) {
        // The old API has a descriptor for each time step, and logs only the first.
        description_add(description, "batch %" PRId64 ", longest length %" PRId64, dims.items[0],
                        integer_at(arguments, "seqLength", 0));
        return;
    }
    // 7.3 prints more lengths than the batch has.
    if (dims.items[1] >= 0 && (uint64_t)dims.items[1] < lengths.count) {
        lengths.count = (size_t)dims.items[1];
    }
    description_add(description, "batch %" PRId64, dims.items[1]);
    add_lengths(description, lengths);
    const char *layout = name_in(layouts, COUNT_OF(layouts), integer_at(input, "layout", -1));
    description_add(description, "%s", layout != NULL ? layout : "unknown layout");
}

static void add_unusual_settings(Description *description, const Argument *rnn,
                                 const Argument *input) {
    static const char *const biases[] = {[API_RNN_NO_BIAS] = "no bias",
                                         [API_RNN_SINGLE_INP_BIAS] = "input bias only",
                                         [API_RNN_SINGLE_REC_BIAS] = "recurrent bias only"};
    const char *bias = name_in(biases, COUNT_OF(biases), integer_at(rnn, "biasMode", -1));
    if (bias != NULL) {
        description_add(description, "%s", bias);
    }
    if (integer_at(rnn, "inputMode", 0) == API_SKIP_INPUT) {
        description_add(description, "no input matrix");
    }
    if (integer_at(rnn, "clipMode", 0) == API_RNN_CLIP_MINMAX) {
        description_add(description, "cell state clipped to %g..%g", real_at(rnn, "lclip", 0),
                        real_at(rnn, "rclip", 0));
    }
    if (real_at(rnn, "dropoutDesc.dropout", 0) != 0) {
        description_add(description, "dropout %g", real_at(rnn, "dropoutDesc.dropout", 0));
    }
    const DataType *compute = api_data_type(integer_at(rnn, "mathPrec", -1));
    if (compute != NULL && compute->id != API_DATA_FLOAT &&
        (compute->id != API_DATA_DOUBLE || integer_at(input, "dataType", -1) != compute->id)) {
        description_add(description, "compute %s", compute->name);
    }
}

bool describe_rnn(Description *description, const CallValues *values) {
    static const char *const cells[] = {[API_RNN_RELU] = "ReLU cell",
                                        [API_RNN_TANH] = "tanh cell",
                                        [API_LSTM] = "LSTM",
                                        [API_GRU] = "GRU"};
    const Argument *arguments = values->arguments;
    const Argument *rnn = argument_child(arguments, "rnnDesc");
    const Argument *input = argument_child(arguments, "xDesc|dxDesc");
    Integers dims = integers_at(input, "dimA");
    const char *cell = name_in(cells, COUNT_OF(cells), integer_at(rnn, "cellMode|mode", -1));
    if (cell == NULL || dims.count < 3) {
        return false;
    }
    int64_t layers = integer_at(rnn, "numLayers", 0);
    int64_t hidden = integer_at(rnn, "hiddenSize", 0);
    int64_t projected = integer_at(rnn, "projSize|recProjSize", 0);
    bool has_lengths = argument_child(input, "seqLengthArray") != NULL;
    description_add(description, "%s, %" PRId64 " layer%s", cell, layers, plural((uint64_t)layers));
    if (integer_at(rnn, "bidirectional|direction", 0) == API_BIDIRECTIONAL) {
        description_add(description, "bidirectional");
    }
    description_add(description, "input %" PRId64 ", hidden %" PRId64,
                    dims.items[has_lengths ? 2 : 1], hidden);
    if (projected > 0 && projected != hidden) {
        description_add(description, "projected to %" PRId64, projected);
    }
    add_sequences(description, arguments, input);
    add_unusual_settings(description, rnn, input);
    if (integer_at(arguments, "fwdMode", 0) == API_FWD_MODE_TRAINING ||
        function_has(values->function, FUNCTION_TRAINS)) {
        description_add(description, "training");
    }
    description->problem.parameters_give_sizes = true;
    return true;
}
