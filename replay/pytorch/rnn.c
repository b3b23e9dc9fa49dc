#include <inttypes.h>

#include "replay/plan/saved_call.h"
#include "replay/pytorch/operations.h"

// Errors grow from step to step and from layer to layer.
enum { TOLERANCE_FACTOR = 4 };
// With these limits, no product of a network's sizes overflows.
enum { MOST_UNITS = 1 << 20, MOST_LAYERS = 1 << 12, MOST_STEPS = 1 << 24 };

typedef struct {
    Translator *translator;
    const Network *network;
    const DataType *type;
    int64_t steps, batch;
    Integers lengths;
    bool is_packed, trains, is_backward;
} RnnWriter;

Network network_of_arguments(const Argument *descriptor) {
    int64_t units = integer_at(descriptor, "hiddenSize", 0);
    int64_t projected = integer_at(descriptor, "projSize|recProjSize", 0);
    return (Network){
        .cell = integer_at(descriptor, "cellMode|mode", -1),
        .type = integer_at(descriptor, "dataType", -1),
        .precision = integer_at(descriptor, "mathPrec", -1),
        .math = integer_at(descriptor, "mathType|mathMode|math_mode", API_DEFAULT_MATH),
        .algorithm = integer_at(descriptor, "algo", API_RNN_ALGO_STANDARD),
        .inputs = integer_at(descriptor, "inputSize", 0),
        .units = units,
        .outputs = projected > 0 ? projected : units,
        .layers = integer_at(descriptor, "numLayers", 0),
        .directions =
            integer_at(descriptor, "dirMode|bidirectional", 0) == API_BIDIRECTIONAL ? 2 : 1,
        .has_both_biases =
            integer_at(descriptor, "biasMode", API_RNN_DOUBLE_BIAS) == API_RNN_DOUBLE_BIAS,
        .skips_input = integer_at(descriptor, "inputMode", 0) == API_SKIP_INPUT,
        .clips = integer_at(descriptor, "clipMode", API_RNN_CLIP_NONE) != API_RNN_CLIP_NONE,
        .dropout = real_at(descriptor, "dropoutDesc.dropout", 0),
    };
}

static bool is_within(int64_t value, int64_t most) {
    return value >= 1 && value <= most;
}

static const char *network_refusal(const Network *network) {
    int64_t precision = network->type == API_DATA_DOUBLE ? API_DATA_DOUBLE : API_DATA_FLOAT;
    if (!is_within(network->inputs, MOST_UNITS) || !is_within(network->units, MOST_UNITS) ||
        !is_within(network->outputs, network->units) || !is_within(network->layers, MOST_LAYERS) ||
        network->cell < API_RNN_RELU || network->cell > API_GRU ||
        (network->outputs != network->units && network->cell != API_LSTM) ||
        !(network->dropout >= 0 && network->dropout <= 1)) {
        return "its sizes or its cell are not those of a network in torch.nn";
    }
    return torch_type(api_data_type(network->type)) == NULL ? "PyTorch has no network of its type"
           : network->precision != precision                ? "PyTorch uses another compute type"
           : !network->has_both_biases ? "PyTorch always gives cuDNN both biases"
           : network->skips_input      ? "PyTorch cannot skip the first layer's matrix"
           : network->clips            ? "PyTorch cannot clip the cell state"
                                       : NULL;
}

static bool lengths_fit(const RnnWriter *writer) {
    bool fit = is_within(writer->steps, MOST_STEPS) && writer->batch >= 1 &&
               writer->lengths.count == (size_t)writer->batch;
    for (size_t i = 0; fit && i < writer->lengths.count; i++) {
        int64_t length = writer->lengths.items[i];
        fit = writer->is_packed && i > 0 ? is_within(length, writer->lengths.items[i - 1])
                                         : length == writer->steps;
    }
    return fit;
}

// `data` is the descriptor of the sequences, or the arguments of the call that sets it.
static bool read_sequences(RnnWriter *writer, const Argument *data) {
    Integers dims = integers_at(data, "dimA");
    int64_t layout = integer_at(data, "layout", -1);
    writer->type = api_data_type(writer->network->type);
    writer->steps = integer_at(data, "maxSeqLength", dims.count == 3 ? dims.items[0] : 0);
    writer->batch = integer_at(data, "batchSize", dims.count == 3 ? dims.items[1] : 0);
    writer->lengths = integers_at(data, "seqLengthArray");
    writer->is_packed = layout == API_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
    const char *reason = network_refusal(writer->network);
    if (reason == NULL && !writer->is_packed && layout != API_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED) {
        reason = "PyTorch always gives cuDNN the time steps first";
    }
    if (reason == NULL && !lengths_fit(writer)) {
        reason =
            "PyTorch gives cuDNN sequences of full length, or packed ones with the longest first";
    }
    return reason == NULL || translator_refuse(writer->translator, "%s", reason);
}

static int64_t weight_count(const Network *network) {
    int64_t gates = network->cell == API_LSTM ? 4 : network->cell == API_GRU ? 3 : 1;
    int64_t inputs =
        network->inputs + (network->layers - 1) * network->directions * network->outputs;
    int64_t projection = network->outputs != network->units ? network->outputs : 0;
    return network->directions * network->units *
           (gates * inputs + network->layers * (gates * (network->outputs + 2) + projection));
}

static bool write_network(const RnnWriter *writer) {
    Translator *translator = writer->translator;
    Arena *arena = translator->arena;
    const Network *network = writer->network;
    bool drops = writer->trains && network->dropout > 0 && network->layers > 1;
    const char *line = arena_printf(
        arena, "rnn = torch.nn.%s(%" PRId64 ", %" PRId64 ", %" PRId64 "%s%s%s%s, dtype=torch.%s)%s",
        network->cell == API_LSTM  ? "LSTM"
        : network->cell == API_GRU ? "GRU"
                                   : "RNN",
        network->inputs, network->units, network->layers,
        network->cell == API_RNN_RELU ? ", nonlinearity=\"relu\"" : "",
        drops ? arena_printf(arena, ", dropout=%s", python_real(arena, network->dropout, true))
              : "",
        network->directions == 2 ? ", bidirectional=True" : "",
        network->outputs != network->units
            ? arena_printf(arena, ", proj_size=%" PRId64, network->outputs)
            : "",
        torch_type(writer->type)->name, writer->trains ? "" : ".eval()");
    translator_line(translator, "%s", line);
    translator->result.key = hash_slice((uint64_t)writer->is_packed, slice_of(line));
    for (size_t i = 0; i < writer->lengths.count; i++) {
        translator->result.key =
            hash_number(translator->result.key, (uint64_t)writer->lengths.items[i]);
    }
    TorchInput weights = input_named(translator, "weightSpace");
    int64_t count = weight_count(network);
    translator->result.needs |= drops || weights.recipe == NULL ? NEEDS_SEED : 0;
    if (weights.recipe == NULL) {
        return true;
    }
    if (!input_write(translator, "weights",
                     input_packed(translator, weights, writer->type, 1, &count), "")) {
        return false;
    }
    translator_line(translator,
                    "matrices_first = sorted(rnn.parameters(), key=lambda p: -p.dim())");
    translator_line(translator, "torch.nn.utils.vector_to_parameters(weights, matrices_first)");
    translator_line(translator, "rnn.flatten_parameters()");
    return true;
}

static bool write_sequences(const RnnWriter *writer, const char *name, int64_t width,
                            const char *suffix) {
    Translator *translator = writer->translator;
    int64_t rows = 0;
    for (size_t i = 0; i < writer->lengths.count; i++) {
        rows += writer->lengths.items[i];
    }
    TorchInput input = input_named(translator, name);
    input = writer->is_packed
                ? input_packed(translator, input, writer->type, 2, (int64_t[]){rows, width})
                : input_packed(translator, input, writer->type, 3,
                               (int64_t[]){writer->steps, writer->batch, width});
    return input_write(translator, name, input, suffix);
}

// A null pointer stands for zeros.
static bool write_state(const RnnWriter *writer, const char *name, int64_t width,
                        const char *suffix) {
    Translator *translator = writer->translator;
    const int64_t dims[] = {writer->network->layers * writer->network->directions, writer->batch,
                            width};
    TorchInput input = input_named(translator, name);
    if (input.recipe == NULL || input.recipe->buffers[input.buffer].is_null ||
        input.recipe->buffers[input.buffer].bytes == 0) {
        translator_line(translator, "%s = torch.zeros(%s, dtype=torch.%s)%s", name,
                        python_items(translator->arena, (Integers){dims, 3}),
                        torch_type(writer->type)->name, suffix);
        return true;
    }
    return input_write(translator, name, input_packed(translator, input, writer->type, 3, dims),
                       suffix);
}

static bool write_inputs(const RnnWriter *writer) {
    const Network *network = writer->network;
    bool has_cell = network->cell == API_LSTM;
    const char *leaf = writer->is_backward ? ".requires_grad_()" : "";
    return write_network(writer) && write_sequences(writer, "x", network->inputs, leaf) &&
           write_state(writer, "hx", network->outputs, leaf) &&
           (!has_cell || write_state(writer, "cx", network->units, leaf)) &&
           (!writer->is_backward ||
            (write_sequences(writer, "dy", network->directions * network->outputs, "") &&
             write_state(writer, "dhy", network->outputs, "") &&
             (!has_cell || write_state(writer, "dcy", network->units, ""))));
}

// Writes a function that gives the results by name, and returns its arguments.
static const char *write_run(const RnnWriter *writer) {
    Translator *translator = writer->translator;
    bool has_cell = writer->network->cell == API_LSTM;
    const char *inputs = has_cell ? "x, hx, cx" : "x, hx";
    const char *outputs = has_cell ? "y, hy, cy" : "y, hy";
    const char *gradients = has_cell ? "dy, dhy, dcy" : "dy, dhy";
    const char *arguments =
        writer->is_backward ? arena_printf(translator->arena, "%s, %s", inputs, gradients) : inputs;
    if (writer->is_packed) {
        translator_line(translator, "lengths = torch.tensor(%s)",
                        python_list(translator->arena, writer->lengths));
        translator_line(translator,
                        "batch_sizes = (lengths > torch.arange(%" PRId64 ")[:, None]).sum(1).cpu()",
                        writer->steps);
    }
    translator_line(translator, "\ndef run(%s):", arguments);
    translator_line(translator, "    y, %s = rnn(%s, %s)", has_cell ? "(hy, cy)" : "hy",
                    writer->is_packed ? "torch.nn.utils.rnn.PackedSequence(x, batch_sizes)" : "x",
                    has_cell ? "(hx, cx)" : "hx");
    if (writer->is_packed) {
        translator_line(translator, "    y = y.data");
    }
    const char *named = has_cell ? "y=y, hy=hy, cy=cy" : "y=y, hy=hy";
    if (!writer->is_backward) {
        translator_line(translator, "    return dict(%s)\n", named);
        return arguments;
    }
    translator_line(translator, "    leaves = dict(rnn.named_parameters(), x=x, hx=hx%s)",
                    has_cell ? ", cx=cx" : "");
    translator_line(translator,
                    "    gradients = torch.autograd.grad((%s), list(leaves.values()), (%s))",
                    outputs, gradients);
    translator_line(
        translator,
        "    return dict(%s) | {f\"d{n}\": t for n, t in zip(leaves, gradients, strict=True)}\n",
        named);
    return arguments;
}

static bool write_rnn(const RnnWriter *writer) {
    Translator *translator = writer->translator;
    const Network *network = writer->network;
    if (!write_inputs(writer)) {
        return false;
    }
    if (network->type == API_DATA_FLOAT) {
        translator->result.needs |=
            NEEDS_TF32_FLAG | (network->math == API_FMA_MATH ? NEEDS_NO_TF32 : NEEDS_TF32);
    }
    translator->result.is_backward = writer->is_backward;
    translator_line(translator, "inputs = (%s)", write_run(writer));
    translator_line(translator, "results = run(*inputs)");
    if (writer->trains && network->dropout > 0 && network->layers > 1) {
        translator_line(translator,
                        "# Only cuDNN knows what it dropped, so there is no reference.");
        translator_check_finite(translator, "results.values()");
        return true;
    }
    double cells = (double)writer->steps * (double)writer->batch * (double)network->units *
                   (double)(network->layers * network->directions);
    translator_begin_reference(translator, WITHOUT_CUDNN, 8 * 8 * cells);
    translator_line(translator, "rnn.double()");
    translator_line(translator, "expected = run(*(t.double() for t in inputs))");
    translator_end_reference(translator);
    const TorchType *type = torch_type(writer->type);
    // TF32 has the precision of half.
    double tolerance = type->id == API_DATA_FLOAT ? torch_types[0].tolerance : type->tolerance;
    translator->result.needs |= NEEDS_COMPARE;
    translator_line(translator, "for name, result in results.items():");
    translator_line(translator, "    compare(name, result, expected[name], %g)",
                    TOLERANCE_FACTOR * tolerance);
    return true;
}

static bool translate_rnn(Translator *translator, bool is_backward) {
    const Recipe *recipe = translator->recipe;
    const Argument *arguments = translator->computation->values.arguments;
    if (recipe->translation != NULL) {
        // A call of the API that cuDNN 9 dropped is read as the call that has replaced it.
        translator->recipe = recipe->translation;
        if (recipe->translation->skip_reason != NULL) {
            return translator_refuse(translator, "%s", recipe->translation->skip_reason);
        }
        arguments =
            api_complete(recipe->function->successor.edit, arguments, translator->arena, NULL);
    }
    arguments =
        api_complete(translator->recipe->function->complete, arguments, translator->arena, NULL);
    Network network = network_of_arguments(argument_child(arguments, "rnnDesc"));
    RnnWriter writer = {translator, &network, .is_backward = is_backward,
                        .trains = is_backward ||
                                  integer_at(arguments, "fwdMode", 0) == API_FWD_MODE_TRAINING};
    if (recipe_has_saved_data(recipe) && (is_backward || translator->recipe != recipe)) {
        translator_line(translator,
                        "# PyTorch cannot take the sender's reserve space, and runs the "
                        "forward pass again. Inputs that were not saved are synthetic.");
    }
    return read_sequences(&writer, argument_child(arguments, "xDesc")) && write_rnn(&writer);
}

bool translate_rnn_forward(Translator *translator) {
    return translate_rnn(translator, false);
}

bool translate_rnn_backward(Translator *translator) {
    return translate_rnn(translator, true);
}

bool translate_rnn_sequences(Translator *translator, const Network *network) {
    const Argument *arguments = translator->computation->values.arguments;
    if (network == NULL || integer_at(arguments, "vectorSize", 0) != network->inputs ||
        integer_at(arguments, "dataType", -1) != network->type) {
        return translator_refuse(translator,
                                 "the log does not show which network takes these sequences");
    }
    RnnWriter writer = {translator, network, .trains = true};
    translator_line(translator,
                    "# The network is the last one that the thread described before this call.");
    return read_sequences(&writer, arguments) && write_rnn(&writer);
}
