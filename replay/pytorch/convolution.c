#include <inttypes.h>
#include <math.h>

#include "replay/pytorch/operations.h"

// Without cuDNN, PyTorch unfolds each sample into a matrix. A larger one is computed in slices.
#define LARGEST_UNFOLDED 0x1p28
// TF32 keeps 10 bits of each factor, and Winograd's and Fourier's transforms lose some more.
#define TF32_TOLERANCE 0.005

typedef struct {
    Translator *translator;
    const Convolution *logged;
    const TorchType *type;
    const char *wide; // the type of the reference
    size_t rank;      // of the spatial dimensions
    int64_t groups;
    const char *stride, *padding, *dilation;
} ConvolutionWriter;

static double elements(const Tensor *tensor) {
    uint64_t count = 0;
    tensor_elements(tensor, &count);
    return (double)count;
}

static bool has_one_layout(const Convolution *logged, bool channels_last) {
    bool is_packed = !logged->has_bias || tensor_is_packed(&logged->z, channels_last);
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        is_packed &= tensor_is_packed(&logged->tensors[i], channels_last);
    }
    return is_packed;
}

static bool sizes_agree(const Convolution *logged, size_t rank, int64_t groups) {
    const int64_t *x = logged->tensors[CONVOLUTION_INPUT].dims.items;
    const int64_t *w = logged->tensors[CONVOLUTION_FILTER].dims.items;
    const int64_t *y = logged->tensors[CONVOLUTION_OUTPUT].dims.items;
    bool agree = groups > 0 && x[0] == y[0] && x[1] % groups == 0 && x[1] / groups == w[1] &&
                 y[1] == w[0] && w[0] % groups == 0 &&
                 (logged->groups == 0 || logged->groups == groups) &&
                 logged->lower_pad.count == rank && logged->stride.count == rank &&
                 logged->dilation.count == rank;
    for (size_t i = 0; agree && i < rank; i++) {
        int64_t size = 0;
        agree = convolution_output_size(logged, i, &size) && size == y[i + 2];
    }
    return agree;
}

static TorchInput operand(const Translator *translator, size_t index) {
    static const char *const names[] = {"x|xData|dx|dxData", "w|wData|dw|dwData",
                                        "y|yData|dy|dyData"};
    const Convolution *logged = translator->computation->convolution;
    if (logged->in_graph[index] != NULL) {
        TorchInput input = input_of_graph(translator, logged->in_graph[index]);
        input.declared_alignment = (uint64_t)logged->in_graph[index]->alignment;
        input.shape.type =
            logged->in_graph[index]->ragged_offsets == NULL ? input.shape.type : NULL;
        return input;
    }
    TorchInput input = input_named(translator, names[index]);
    input.shape = logged->tensors[index];
    return input;
}

static bool check(Translator *translator, const Convolution *logged) {
    const Tensor *x = &logged->tensors[CONVOLUTION_INPUT];
    if (!logged->is_whole_call || (logged->has_bias && logged->activation != API_ACTIVATION_RELU)) {
        return translator_refuse(translator, "PyTorch fuses a convolution only with an addition, a "
                                             "bias and a ReLU together");
    }
    for (size_t i = 0; i < CONVOLUTION_TENSORS; i++) {
        TorchInput input = operand(translator, i);
        if (!input_check_shape(translator, logged->names[i], &input.shape)) {
            return false;
        }
        if (input.shape.type != x->type || input.shape.dims.count != x->dims.count) {
            return translator_refuse(translator, "its tensors differ in type or in rank");
        }
        if (input_is_null(translator, input)) {
            return translator_refuse(translator, "%s is a null pointer", input.name);
        }
    }
    if (x->dims.count != 4 && x->dims.count != 5) {
        return translator_refuse(translator, "PyTorch gives cuDNN only 4 or 5 dimensions");
    }
    bool is_double = x->type == api_data_type(API_DATA_DOUBLE);
    const Refusal refusals[] = {
        {!integers_same(logged->lower_pad, logged->upper_pad),
         "PyTorch cannot pad the two sides differently"},
        {!sizes_agree(logged, x->dims.count - 2, convolution_groups_by_channels(logged)),
         "its sizes do not fit each other, and PyTorch computes the output's size itself"},
        {logged->mode != API_CROSS_CORRELATION, "PyTorch never flips the filter"},
        {logged->compute_type != (is_double ? API_DATA_DOUBLE : API_DATA_FLOAT),
         "PyTorch uses another compute type"},
        {logged->alpha != 1 || logged->beta != 0,
         "PyTorch always passes 1 for alpha and 0 for beta"},
        {!has_one_layout(logged, false) && !has_one_layout(logged, true),
         "PyTorch would copy its tensors into one packed layout"},
    };
    return translator_check(translator, refusals, COUNT_OF(refusals));
}

static void note_flags(const ConvolutionWriter *writer) {
    const Computation *computation = writer->translator->computation;
    const Choice *choice = &computation->operation.choice;
    unsigned *needs = &writer->translator->result.needs;
    bool is_legacy = computation->values.graph == NULL;
    int64_t math = integer_at(computation->values.arguments, "convDesc.mathType", API_DEFAULT_MATH);
    // A framework's message tells of the legacy API only by naming an algorithm.
    bool from_log = computation->values.origin == ORIGIN_LOG;
    *needs |= is_legacy && (from_log || choice->algorithm != NULL) ? NEEDS_LEGACY_CONVOLUTION
                                                                   : NEEDS_GRAPH_CONVOLUTION;
    // An engine's notes tell both whether it is deterministic and whether it uses Tensor Cores.
    bool is_known =
        is_legacy ? choice->algorithm != NULL : choice->tensor_cores != TENSOR_CORES_UNKNOWN;
    *needs |= !is_known || choice->nondeterministic || (is_legacy && choice->sums_atomically)
                  ? NEEDS_NONDETERMINISTIC
                  : 0;
    if (writer->type->id == API_DATA_FLOAT) {
        *needs |= NEEDS_TF32_FLAG;
        *needs |= is_legacy ? (math == API_FMA_MATH ? NEEDS_NO_TF32 : NEEDS_TF32)
                  : choice->tensor_cores != TENSOR_CORES_NO ? NEEDS_TF32
                                                            : 0;
    }
}

// The elements of the matrix into which PyTorch unfolds one sample.
static double unfolded(const ConvolutionWriter *writer) {
    const Tensor *w = &writer->logged->tensors[CONVOLUTION_FILTER];
    const Tensor *y = &writer->logged->tensors[CONVOLUTION_OUTPUT];
    return elements(w) / (double)w->dims.items[0] * elements(y) / (double)y->dims.items[0] /
           (double)y->dims.items[1];
}

static void begin_reference(const ConvolutionWriter *writer) {
    const Tensor *tensors = writer->logged->tensors;
    translator_begin_reference(writer->translator, WITHOUT_CUDNN,
                               8 * (unfolded(writer) + elements(&tensors[CONVOLUTION_INPUT]) +
                                    elements(&tensors[CONVOLUTION_OUTPUT])));
}

// `first` and `second` are the factors, and `result` is one of the CONVOLUTION_ constants.
static void compare(const ConvolutionWriter *writer, const char *name, size_t result, size_t first,
                    size_t second) {
    static const char *const variables[] = {"x", "w", "dy"};
    Translator *translator = writer->translator;
    const Tensor *tensors = writer->logged->tensors;
    double products = unfolded(writer) * (double)tensors[CONVOLUTION_OUTPUT].dims.items[0] *
                      (double)tensors[CONVOLUTION_OUTPUT].dims.items[1];
    const char *size = NULL;
    if (!input_is_mild(translator, operand(translator, first)) ||
        !input_is_mild(translator, operand(translator, second))) {
        // TF32 rounds each factor, so there the factors' means add to the error too.
        const char *spread =
            writer->type->id == API_DATA_FLOAT ? "square().mean().sqrt()" : "std()";
        translator_line(translator, "terms = %.0f * %s.double().%s * %s.double().%s",
                        ceil(sqrt(products / elements(&tensors[result]))), variables[first], spread,
                        variables[second], spread);
        size = "terms";
    }
    translator_compare(
        translator, name, name, "expected",
        writer->type->id == API_DATA_FLOAT ? TF32_TOLERANCE : writer->type->tolerance, size);
}

static void write_sliced_reference(const ConvolutionWriter *writer) {
    Translator *translator = writer->translator;
    const Convolution *logged = writer->logged;
    int64_t pad = logged->lower_pad.items[0];
    int64_t taps = logged->tensors[CONVOLUTION_FILTER].dims.items[2];
    Integers other_pads = {logged->lower_pad.items + 1, writer->rank - 1};
    translator_line(translator, "# One slice at a time, to save memory.");
    if (pad > 0) {
        translator_line(translator, "padded = F.pad(x, (%s%" PRId64 ", %" PRId64 "))",
                        writer->rank == 3 ? "0, 0, 0, 0, " : "0, 0, ", pad, pad);
    }
    translator_line(translator, "expected = torch.empty_like(y)");
    translator_line(translator, "for i in range(y.size(2)):");
    translator_line(translator, "    part = %s.narrow(2, i * %" PRId64 ", %" PRId64 ").%s()",
                    pad > 0 ? "padded" : "x", logged->stride.items[0],
                    (taps - 1) * logged->dilation.items[0] + 1, writer->wide);
    translator_line(
        translator,
        "    expected[:, :, i : i + 1] = F.conv%zud(part, w.%s(), None, %s, (0, %s), %s, "
        "%" PRId64 ")",
        writer->rank, writer->wide, writer->stride, python_items(translator->arena, other_pads),
        writer->dilation, writer->groups);
}

static TorchInput fused_operand(const ConvolutionWriter *writer, size_t node, const char *names) {
    const Graph *graph = writer->translator->computation->values.graph;
    if (writer->logged->in_graph[CONVOLUTION_INPUT] == NULL) {
        return input_named(writer->translator, names);
    }
    return input_of_graph(
        writer->translator,
        graph_node_tensor(graph, &graph->nodes[node], API_ATTR_OPERATION_POINTWISE_BDESC));
}

static bool write_fused_call(const ConvolutionWriter *writer) {
    Translator *translator = writer->translator;
    const Convolution *logged = writer->logged;
    const Tensor *y = &logged->tensors[CONVOLUTION_OUTPUT];
    TorchInput bias = fused_operand(writer, 2, "bias|biasData");
    if (logged->bias.type != y->type || logged->z.type != y->type ||
        !integers_same(logged->z.dims, y->dims) || logged->bias.dims.count < 2 ||
        logged->bias.dims.items[1] != y->dims.items[1] || !tensor_is_packed(&logged->bias, false) ||
        elements(&logged->bias) != (double)y->dims.items[1]) {
        return translator_refuse(translator, "PyTorch gives z and the bias other shapes or types");
    }
    translator->result.needs |= NEEDS_GLOBAL_FLAGS;
    bool adds = logged->z_factor != 0;
    const char *factor = python_real(translator->arena, logged->z_factor, true);
    if (!input_write(translator, "bias",
                     input_packed(translator, bias, y->type, 1, &y->dims.items[1]), "") ||
        (adds && !input_write(translator, "z", fused_operand(writer, 1, "z|zData"), ""))) {
        return false;
    }
    translator_line(translator, "y = torch.cudnn_convolution%s, bias, %s, %s, %s, %" PRId64 ")",
                    adds ? arena_printf(translator->arena, "_add_relu(x, w, z, %s", factor)
                         : "_relu(x, w",
                    writer->stride, writer->padding, writer->dilation, writer->groups);
    return true;
}

static bool write_forward(const ConvolutionWriter *writer) {
    Translator *translator = writer->translator;
    const Convolution *logged = writer->logged;
    const char *wide = writer->wide;
    if (!input_write(translator, "x", operand(translator, CONVOLUTION_INPUT), "") ||
        !input_write(translator, "w", operand(translator, CONVOLUTION_FILTER), "") ||
        (logged->has_bias && !write_fused_call(writer))) {
        return false;
    }
    const char *options =
        arena_printf(translator->arena, "stride=%s, padding=%s, dilation=%s, groups=%" PRId64,
                     writer->stride, writer->padding, writer->dilation, writer->groups);
    if (!logged->has_bias) {
        translator_line(translator, "options = dict(%s)", options);
        translator_line(translator, "y = torch.cudnn_convolution(x, w, **options, **FLAGS)");
        translator->result.needs |= NEEDS_FLAG_ARGUMENTS;
        options = "**options";
    }
    translator->result.needs |= NEEDS_FUNCTIONAL;
    begin_reference(writer);
    if (unfolded(writer) > LARGEST_UNFOLDED && !logged->has_bias) {
        write_sliced_reference(writer);
    } else {
        translator_line(
            translator, "expected = F.conv%zud(x.%s(), w.%s(), %s%s)", writer->rank, wide, wide,
            logged->has_bias ? arena_printf(translator->arena, "bias.%s(), ", wide) : "", options);
    }
    if (logged->has_bias && logged->z_factor != 0) {
        translator_line(translator, "expected += %s * z.%s()",
                        python_real(translator->arena, logged->z_factor, true), wide);
    }
    if (logged->has_bias) {
        translator_line(translator, "expected.relu_()");
    }
    translator_end_reference(translator);
    compare(writer, "y", CONVOLUTION_OUTPUT, CONVOLUTION_INPUT, CONVOLUTION_FILTER);
    return true;
}

static bool write_backward(const ConvolutionWriter *writer, size_t result) {
    Translator *translator = writer->translator;
    Arena *arena = translator->arena;
    bool is_data = result == CONVOLUTION_INPUT;
    size_t given = is_data ? CONVOLUTION_FILTER : CONVOLUTION_INPUT;
    const Tensor *shape = &writer->logged->tensors[result];
    const char *name = is_data ? "dx" : "dw";
    translator->result.needs |= NEEDS_GLOBAL_FLAGS;
    if (!input_write(translator, "dy", operand(translator, CONVOLUTION_OUTPUT), "") ||
        !input_write(translator, is_data ? "w" : "x", operand(translator, given), "")) {
        return false;
    }
    translator_line(translator, "%s = torch.empty_strided(%s, %s, dtype=torch.%s)", name + 1,
                    python_tuple(arena, shape->dims), python_tuple(arena, shape->strides),
                    writer->type->name);
    translator_line(
        translator,
        "# The bias, stride, padding, dilation, transposition and its padding, and groups");
    translator_line(translator, "options = (None, %s, %s, %s, False, %s, %" PRId64 ")",
                    writer->stride, writer->padding, writer->dilation,
                    writer->rank == 3 ? "(0, 0, 0)" : "(0, 0)", writer->groups);
    // PyTorch has no operator for cuDNN's gradients alone, and prefers its own kernels for some.
    translator_line(translator,
                    "if torch._C._select_conv_backend(x, w, *options).name != \"Cudnn\":");
    translator_line(translator,
                    "    print(\"This PyTorch does not use cuDNN for this gradient.\")");
    translator_line(translator, "    raise SystemExit(2)");
    translator_line(translator,
                    "backward, wanted = torch.ops.aten.convolution_backward, (%s, %s, False)",
                    python_bool(is_data), python_bool(!is_data));
    translator_line(translator, "%s = backward(dy, x, w, *options, wanted)[%d]", name, !is_data);
    begin_reference(writer);
    translator_line(translator,
                    "expected = backward(dy.%s(), x.%s(), w.%s(), *options, wanted)[%d]",
                    writer->wide, writer->wide, writer->wide, !is_data);
    translator_end_reference(translator);
    compare(writer, name, result, CONVOLUTION_OUTPUT, given);
    return true;
}

bool translate_convolution(Translator *translator) {
    const Convolution *logged = translator->computation->convolution;
    if (!check(translator, logged)) {
        return false;
    }
    Arena *arena = translator->arena;
    const Tensor *x = &logged->tensors[CONVOLUTION_INPUT];
    ConvolutionWriter writer = {
        translator,
        logged,
        torch_type(x->type),
        .wide = x->type->bits == 16 ? "float" : "double",
        .rank = x->dims.count - 2,
        .groups = convolution_groups_by_channels(logged),
        .stride = python_tuple(arena, logged->stride),
        .padding = python_tuple(arena, logged->lower_pad),
        .dilation = python_tuple(arena, logged->dilation),
    };
    note_flags(&writer);
    return logged->direction == DIRECTION_FORWARD ? write_forward(&writer)
           : logged->direction == DIRECTION_BACKWARD_DATA
               ? write_backward(&writer, CONVOLUTION_INPUT)
               : write_backward(&writer, CONVOLUTION_FILTER);
}
