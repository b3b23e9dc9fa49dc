#include <math.h>

#include "replay/pytorch/operations.h"

typedef struct {
    Translator *translator;
    const Argument *arguments;
    TorchInput x;
    const DataType *parameter_type;
    int64_t channels;
    double samples; // of one channel
    bool is_flat;   // PyTorch has two dimensions for it
    const char *epsilon;
    double tolerance;
} NormWriter;

static bool has_layout_of_x(const NormWriter *writer, TorchInput other) {
    return other.shape.type == writer->x.shape.type &&
           tensor_hash(0, &other.shape) == tensor_hash(0, &writer->x.shape);
}

// `result` names the buffer that has the shape of x.
static bool begin(Translator *translator, const char *result, bool trains, NormWriter *writer) {
    const Argument *arguments = translator->computation->values.arguments;
    TorchInput x = input_named(translator, "xData");
    if (!input_check_shape(translator, "x", &x.shape) || !translator_check_factors(translator)) {
        return false;
    }
    uint64_t count = 0;
    tensor_elements(&x.shape, &count);
    const int64_t *dims = x.shape.dims.items;
    size_t rank = x.shape.dims.count;
    int64_t mode = integer_at(arguments, "mode", -1);
    *writer = (NormWriter){
        translator,
        arguments,
        x,
        api_data_type(x.shape.type->id == API_DATA_DOUBLE ? API_DATA_DOUBLE : API_DATA_FLOAT),
        .channels = rank > 1 ? dims[1] : 1,
        .is_flat = mode == API_BATCHNORM_PER_ACTIVATION,
        .epsilon = python_real(translator->arena, real_at(arguments, "epsilon", NAN), false),
        .tolerance = torch_type(x.shape.type)->tolerance,
    };
    writer->samples = (double)count / (double)writer->channels;
    TorchInput scale = input_named(translator, "bnScaleData");
    bool is_packed = tensor_is_packed(&x.shape, false) || tensor_is_packed(&x.shape, true);
    const Refusal refusals[] = {
        {integer_at(arguments, "bnOps", API_BATCHNORM_OPS_BN) != API_BATCHNORM_OPS_BN,
         "PyTorch fuses nothing into a batch norm"},
        {rank != 4 && rank != 5, "PyTorch gives cuDNN only 4 or 5 dimensions"},
        {x.shape.type->id == API_DATA_BFLOAT16, "PyTorch gives cuDNN no batch norm in bfloat16"},
        {writer->is_flat && writer->samples != (double)dims[0],
         "PyTorch normalises each activation only for inputs of two dimensions"},
        {!is_packed || !has_layout_of_x(writer, input_named(translator, result)),
         "PyTorch gives all its tensors one shape and one packed layout"},
        {scale.shape.type != writer->parameter_type || scale.shape.dims.count < 2 ||
             scale.shape.dims.items[1] != writer->channels,
         "PyTorch gives the scale another shape or type"},
    };
    if (!translator_check(translator, refusals, COUNT_OF(refusals))) {
        return false;
    }
    bool is_persistent = trains && !tensor_is_packed(&x.shape, false);
    bool may_be_either = trains && tensor_layout(&x.shape) == NULL;
    if (!writer->is_flat && !may_be_either &&
        is_persistent != (mode == API_BATCHNORM_SPATIAL_PERSISTENT)) {
        translator_line(translator,
                        "# PyTorch cannot pin the mode, and will%s use SPATIAL_PERSISTENT.",
                        is_persistent ? "" : " not");
    }
    return true;
}

static bool write_data(const NormWriter *writer, const char *variable, TorchInput input) {
    if (writer->is_flat) {
        input =
            input_packed(writer->translator, input, input.shape.type, 2, input.shape.dims.items);
    }
    return input_write(writer->translator, variable, input, "");
}

static bool write_parameter(const NormWriter *writer, const char *variable, const char *name) {
    Translator *translator = writer->translator;
    return input_write(translator, variable,
                       input_packed(translator, input_named(translator, name),
                                    writer->parameter_type, 1, &writer->channels),
                       "");
}

static bool write_forward_inputs(const NormWriter *writer) {
    return write_data(writer, "x", writer->x) && write_parameter(writer, "weight", "bnScaleData") &&
           write_parameter(writer, "bias", "bnBiasData");
}

static void begin_reference(const NormWriter *writer, const char *context) {
    translator_begin_reference(writer->translator, context,
                               3 * 8 * writer->samples * (double)writer->channels);
}

bool translate_batch_norm_inference(Translator *translator) {
    NormWriter writer;
    if (!begin(translator, "yData", false, &writer) || !write_forward_inputs(&writer) ||
        !write_parameter(&writer, "mean", "estimatedMean") ||
        !write_parameter(&writer, "var", "estimatedInvVariance")) {
        return false;
    }
    translator_line(translator, "inputs = (x, weight, bias, mean, var)");
    translator_line(translator, "y = torch.cudnn_batch_norm(*inputs, False, 0.0, %s)[0]",
                    writer.epsilon);
    begin_reference(&writer, NULL);
    translator_line(
        translator,
        "expected = torch.native_batch_norm(*(t.double() for t in inputs), False, 0.0, %s)[0]",
        writer.epsilon);
    translator_end_reference(translator);
    translator_compare(translator, "y", "y", "expected", writer.tolerance, NULL);
    return true;
}

bool translate_batch_norm_forward(Translator *translator) {
    NormWriter writer;
    if (!begin(translator, "yData", true, &writer) || !write_forward_inputs(&writer)) {
        return false;
    }
    bool tracks = !input_is_null(translator, input_named(translator, "resultRunningMeanData"));
    if (tracks && (!write_parameter(&writer, "mean", "resultRunningMeanData") ||
                   !write_parameter(&writer, "var", "resultRunningVarianceData"))) {
        return false;
    }
    const char *settings =
        arena_printf(translator->arena, "%sTrue, %s, %s", tracks ? "" : "None, None, ",
                     python_real(translator->arena,
                                 real_at(writer.arguments, "exponentialAverageFactor", 0), false),
                     writer.epsilon);
    translator_line(translator, "inputs = (x, weight, bias%s)", tracks ? ", mean, var" : "");
    translator_line(translator, "copies = [t.to(torch.double, copy=True) for t in inputs]");
    translator_line(translator, "y = torch.cudnn_batch_norm(*inputs, %s)[0]", settings);
    begin_reference(&writer, NULL);
    translator_line(translator, "expected = torch.native_batch_norm(*copies, %s)[0]", settings);
    translator_end_reference(translator);
    translator_compare(translator, "y", "y", "expected", writer.tolerance, NULL);
    if (tracks) {
        translator_compare(translator, "mean", "mean", "copies[3]", writer.tolerance, NULL);
    }
    if (tracks && writer.samples > 1) {
        translator_compare(translator, "var", "var", "copies[4]", writer.tolerance, NULL);
    }
    return true;
}

static bool write_statistics(const NormWriter *writer) {
    static const char *const other_axes[] = {"0", "(0, 2, 3)", "(0, 2, 3, 4)"};
    Translator *translator = writer->translator;
    if (input_is_saved(input_named(translator, "savedMean")) &&
        input_is_saved(input_named(translator, "savedInvVariance"))) {
        return write_parameter(writer, "mean", "savedMean") &&
               write_parameter(writer, "invstd", "savedInvVariance");
    }
    translator_line(translator, "var, mean = torch.var_mean(x.%s(), %s, correction=0)",
                    torch_type(writer->parameter_type)->name,
                    other_axes[writer->is_flat ? 0 : writer->x.shape.dims.count - 3]);
    translator_line(translator, "invstd = (var + %s).rsqrt()", writer->epsilon);
    return true;
}

bool translate_batch_norm_backward(Translator *translator) {
    NormWriter writer;
    if (!begin(translator, "dxData", true, &writer)) {
        return false;
    }
    TorchInput dy = input_named(translator, "dyData");
    if (!has_layout_of_x(&writer, dy)) {
        return translator_refuse(translator, "PyTorch gives dy the shape and layout of x");
    }
    if (input_is_null(translator, input_named(translator, "savedMean"))) {
        return translator_refuse(translator, "PyTorch always passes the saved statistics");
    }
    if (!write_data(&writer, "x", writer.x) || !write_data(&writer, "dy", dy) ||
        !write_parameter(&writer, "weight", "bnScaleData") || !write_statistics(&writer)) {
        return false;
    }
    translator_line(translator, "reserve = torch.empty(0, dtype=torch.uint8)");
    translator_line(translator,
                    "dx, dweight, dbias = torch.ops.aten.cudnn_batch_norm_backward(x, dy, weight, "
                    "None, None, mean, invstd, %s, reserve)",
                    writer.epsilon);
    begin_reference(&writer, NULL);
    translator_line(
        translator,
        "expected = torch.ops.aten.native_batch_norm_backward(dy.double(), x.double(), "
        "weight.double(), None, None, mean.double(), invstd.double(), True, %s, [True] * 3)",
        writer.epsilon);
    translator_end_reference(translator);
    translator_line(translator, "size = dy.abs().max().item()");
    const char *sum = arena_printf(translator->arena, "%.0f * size", ceil(sqrt(writer.samples)));
    translator_compare(translator, "dx", "dx", "expected[0]", writer.tolerance,
                       "size * (weight * invstd).abs().max()");
    translator_compare(translator, "dweight", "dweight", "expected[1]", writer.tolerance, sum);
    translator_compare(translator, "dbias", "dbias", "expected[2]", writer.tolerance, sum);
    return true;
}
