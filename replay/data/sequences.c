#include "replay/data/sequences.h"

// A ReLU has no gates to saturate, and its results would grow with its inputs.
static void choose_for_rnn(DataRequest *request, const Argument *arguments) {
    int64_t cell = API_RNN_RELU;
    argument_integer(argument_child(argument_child(arguments, "rnnDesc"), "cellMode|mode"), &cell);
    if (cell != API_RNN_RELU) {
        request_give_numbers(request, DATA_SATURATED_GATES, request_named(request, "x"),
                             (Numbers){.spread = 256, .noise = NOISE_UNIFORM});
    }
    if (cell == API_LSTM) {
        request_give_numbers(request, DATA_LARGE_CELL_STATE, request_named(request, "cx"),
                             (Numbers){.spread = 64, .noise = NOISE_UNIFORM});
    }
}

// Equal neighbours need a blank between them, so n equal labels take 2n - 1 steps. The lengths that
// the replay makes up allow for that.
static void choose_labels(DataRequest *request, const Argument *arguments) {
    const DataInput *labels = request_named(request, "labels");
    if (labels == NULL) {
        return;
    }
    Pattern one_letter = {PATTERN_LENGTH_CYCLE, .period = 1, .lengths = {1}};
    request_give(request, DATA_REPEATED_LABELS, labels, one_letter);
    Arena scratch = {0};
    arguments = api_complete(request->function->complete, arguments, &scratch, NULL);
    Integers label_lengths = {0};
    Integers steps = {0};
    if (argument_integers(argument_child(arguments, "labelLengthValues"), &label_lengths) &&
        argument_integers(argument_child(arguments, "inputLengthValues"), &steps) &&
        label_lengths.count > 0 && steps.count > 0 && label_lengths.items[0] > 1) {
        uint64_t just_enough = 2 * (uint64_t)label_lengths.items[0] - 1;
        request_give(request, DATA_IMPOSSIBLE_ALIGNMENTS, labels, one_letter);
        request_give(
            request, DATA_IMPOSSIBLE_ALIGNMENTS, request_named(request, "inputLengths"),
            (Pattern){PATTERN_LENGTH_CYCLE, .period = 3,
                      .lengths = {just_enough - 1, (uint64_t)steps.items[0], just_enough}});
    }
    arena_free(&scratch);
}

// With a softmax in front, the input holds logits and not probabilities.
static void choose_for_ctc(DataRequest *request, const Argument *arguments) {
    bool has_logits = integer_at(arguments, "ctcLossDesc.normMode",
                                 API_LOSS_NORMALIZATION_SOFTMAX) == API_LOSS_NORMALIZATION_SOFTMAX;
    request_give(request, DATA_TINY_PROBABILITIES, request_named(request, "probs"),
                 (Pattern){.usual = has_logits
                                        ? (Numbers){-25, .spread = 1}
                                        : (Numbers){.spread = 0x1p-36, .noise = NOISE_POSITIVE},
                           .special = {.spread = 0.5, .noise = NOISE_POSITIVE},
                           .where = SPECIAL_AT_RANDOM,
                           .period = 8});
    choose_labels(request, arguments);
}

void choose_sequence_data(DataRequest *request) {
    const Argument *arguments = request->computation->values.arguments;
    if (argument_child(arguments, "rnnDesc") != NULL) {
        choose_for_rnn(request, arguments);
    } else if (argument_child(arguments, "ctcLossDesc") != NULL) {
        choose_for_ctc(request, arguments);
    }
}
