#include "model/sources/pytorch_convolution.h"

#include <float.h>
#include <stdio.h>

#include "base/pattern.h"

enum { LEAST_RANK = 3, INPUT = 0, WEIGHT = 1, OUTPUT = 2, TENSORS = 3 };

static const char *const printed_names[TENSORS] = {"input", "weight", "output"};

enum { FUSED = DIRECTIONS, WORDINGS };

static const struct Wording {
    const char *function, *algorithm_pattern;
    const char *names[TENSORS]; // as cuDNN logs them
} wordings[WORDINGS] = {
    {"cudnnConvolutionForward", "Forward algorithm: (\\d+)", {"x", "w", "y"}},
    {"cudnnConvolutionBackwardData", "Backward data algorithm: (\\d+)", {"dx", "w", "dy"}},
    {"cudnnConvolutionBackwardFilter", "Backward filter algorithm: (\\d+)", {"x", "dw", "dy"}},
    {"cudnnConvolutionBiasActivationForward",
     "cudnnConvolutionBiasActivationForward: (\\d+)",
     {"x", "w", "y"}},
};

// Lines may have any prefix, or be joined into one. After the first thing that is missing, the rest
// is read as empty.
typedef struct {
    Slice text;
    Error *error;
    bool failed;
} Reader;

static Slice require(Reader *reader, Slice within, const char *what, const char *pattern) {
    Slice found = {0};
    if (!reader->failed && !pattern_capture(pattern, within, &found)) {
        reader->failed = true;
        error_format(reader->error,
                     "PyTorch's message is not whole: %s is missing or cannot be read", what);
    }
    return found;
}

// -1 for a name that is not known.
static int64_t require_constant(Reader *reader, Slice within, const char *name) {
    char pattern[64];
    int64_t number = -1;
    snprintf(pattern, sizeof pattern, "\\b%s = (CUDNN_\\w+)", name);
    api_constant(require(reader, within, name, pattern), &number);
    return number;
}

// PyTorch pads its convolution parameters to three, so only the first `count` are taken.
static void add_list(Reader *reader, Slice within, const char *name, int64_t count,
                     const Edit *edit, const char *logged) {
    char pattern[96];
    snprintf(pattern, sizeof pattern, "\\b%s = \\[?((?:-?\\d+, ?){%d}-?\\d+)(?: ?[],]|\\n\\s*\\S)",
             name, (int)count - 1);
    Slice list = require(reader, within, name, pattern);
    int64_t items[TENSOR_RANK_LIMIT] = {0};
    for (int64_t i = 0; i < count; i++) {
        if (!slice_take_signed(&list, &items[i])) {
            edit_set_unreadable(edit, logged);
            return;
        }
        list = slice_trim(slice_without_prefix(list, ","));
    }
    edit_set_integers(edit, logged, (Integers){items, (size_t)count});
}

static Slice block_of(Reader *reader, const char *name) {
    char pattern[96];
    snprintf(pattern, sizeof pattern, "(?s)%s: \\w+Descriptor(.*?)(?:Descriptor|Pointer addr|\\z)",
             name);
    return require(reader, reader->text, name, pattern);
}

static int64_t require_number(Reader *reader, Slice within, const char *name, const char *pattern,
                              int64_t otherwise) {
    Slice digits = require(reader, within, name, pattern);
    slice_take_signed(&digits, &otherwise);
    return otherwise;
}

static int64_t rank_of(Reader *reader, Slice block) {
    return require_number(reader, block, "nbDims", "nbDims = ([3-8])\\b", LEAST_RANK);
}

// Unless the last address is there and not cut, the buffers are taken to be aligned and far apart.
static void read_addresses(const Reader *reader, LoggedAddress addresses[TENSORS]) {
    static const uint64_t made_up[TENSORS] = {0x200000000000, 0x100000000000, 0x300000000000};
    Slice digits[TENSORS] = {0};
    for (size_t i = 0; i < TENSORS; i++) {
        char pattern[64];
        snprintf(pattern, sizeof pattern, "\\b%s: (?:0x)?([0-9a-fA-F]{1,16})\\b", printed_names[i]);
        pattern_capture(pattern, reader->text, &digits[i]);
    }
    bool whole = digits[INPUT].size > 0 && digits[WEIGHT].size >= digits[INPUT].size &&
                 digits[OUTPUT].size > 0;
    for (size_t i = 0; i < TENSORS; i++) {
        if (!whole || !slice_take_hex(&digits[i], &addresses[i].value)) {
            addresses[i].value = made_up[i];
        }
    }
}

static void add_tensor(Reader *reader, const char *printed, const Edit *call, const char *logged) {
    bool is_filter = printed == printed_names[WEIGHT];
    Slice block = block_of(reader, printed);
    int64_t rank = rank_of(reader, block);
    Edit descriptor =
        edit_add_block(call, arena_printf(call->arena, "%sDesc", logged),
                       is_filter ? "cudnnFilterDescriptor_t" : "cudnnTensorDescriptor_t");
    edit_set_enum(&descriptor, "dataType", "cudnnDataType_t",
                  require_constant(reader, block, "type"));
    edit_set_integer(&descriptor, "nbDims", rank);
    add_list(reader, block, "dimA", rank, &descriptor, "dimA");
    if (is_filter) {
        edit_set_enum(&descriptor, "format", "cudnnTensorFormat_t",
                      require_constant(reader, block, "tensor_format"));
    } else {
        add_list(reader, block, "strideA", rank, &descriptor, "strideA");
    }
    edit_finish_in_order(&descriptor);
}

// The compute type and the math type are not printed. They are those that PyTorch starts from.
static void add_convolution(Reader *reader, int64_t type, const Edit *call) {
    int64_t spatial = rank_of(reader, block_of(reader, printed_names[INPUT])) - 2;
    bool is_small = type == API_DATA_HALF || type == API_DATA_BFLOAT16;
    bool no_tf32 = type == API_DATA_FLOAT && slice_find(reader->text, "allow_tf32 = false") != NULL;
    Edit descriptor = edit_add_block(call, "convDesc", "cudnnConvolutionDescriptor_t");
    edit_set_enum(&descriptor, "mode", "cudnnConvolutionMode_t", API_CROSS_CORRELATION);
    edit_set_enum(&descriptor, "dataType", "cudnnDataType_t", is_small ? API_DATA_FLOAT : type);
    edit_set_enum(&descriptor, "mathType", "cudnnMathType_t",
                  is_small  ? API_TENSOR_OP_MATH
                  : no_tf32 ? API_FMA_MATH
                            : API_DEFAULT_MATH);
    edit_set_integer(&descriptor, "arrayLength", spatial);
    add_list(reader, reader->text, "padding", spatial, &descriptor, "padA");
    add_list(reader, reader->text, "stride", spatial, &descriptor, "strideA");
    add_list(reader, reader->text, "dilation", spatial, &descriptor, "dilationA");
    edit_set_integer(
        &descriptor, "groupCount",
        require_number(reader, reader->text, "groups", "\\bgroups = (\\d{1,18})\\b", 1));
    edit_finish_in_order(&descriptor);
}

// PyTorch fuses only a ReLU. It prints neither the factor of z nor the two addresses.
static void add_fusion(Reader *reader, int64_t scalar_type, const Edit *call,
                       LoggedAddress addresses[2]) {
    addresses[0].value = 0x400000000000;
    addresses[1].value = 0x500000000000;
    edit_set_scalar(call, "alpha2", scalar_type, 1);
    add_tensor(reader, "zdesc", call, "z");
    edit_set_pointer(call, "zData", addresses[0].value, TENSORS);
    add_tensor(reader, "bdesc", call, "bias");
    edit_set_pointer(call, "bias", addresses[1].value, TENSORS + 1);
    Edit activation = edit_add_block(call, "activationDesc", "cudnnActivationDescriptor_t");
    edit_set_scalar(&activation, "coef", API_DATA_DOUBLE, DBL_MAX);
    edit_set_enum(&activation, "mode", "cudnnActivationMode_t", API_ACTIVATION_RELU);
    edit_set_enum(&activation, "reluNanOpt", "cudnnNanPropagation_t", API_NOT_PROPAGATE_NAN);
    edit_finish_in_order(&activation);
}

static const GivenValues *read_call(Reader *reader, const struct Wording *direction, Arena *arena) {
    bool is_fused = direction == &wordings[FUSED];
    size_t address_count = TENSORS + (is_fused ? 2 : 0);
    LoggedAddress *addresses = ARENA_NEW(arena, LoggedAddress, address_count);
    read_addresses(reader, addresses);
    int64_t type = require_constant(reader, reader->text, "data_type");
    int64_t scalar_type = type == API_DATA_DOUBLE ? API_DATA_DOUBLE : API_DATA_FLOAT;
    Edit call = edit_begin(arena, NULL, NULL);
    edit_set_scalar(&call, is_fused ? "alpha1" : "alpha", scalar_type, 1);
    if (!is_fused) {
        edit_set_scalar(&call, "beta", scalar_type, 0);
    }
    for (int i = 0; i < TENSORS; i++) {
        add_tensor(reader, printed_names[i], &call, direction->names[i]);
        edit_set_pointer(&call, arena_printf(arena, "%sData", direction->names[i]),
                         addresses[i].value, i);
    }
    add_convolution(reader, type, &call);
    if (is_fused) {
        add_fusion(reader, scalar_type, &call, &addresses[TENSORS]);
    }
    Slice digits;
    int64_t algorithm = -1;
    if (pattern_capture(direction->algorithm_pattern, reader->text, &digits)) {
        slice_take_signed(&digits, &algorithm);
        edit_set_enum(&call, "algo", api_function(slice_of(direction->function))->algorithms->type,
                      algorithm);
    }
    edit_finish_in_order(&call);
    GivenValues *given = ARENA_NEW(arena, GivenValues, 1);
    *given = (GivenValues){call.block, NULL, hash_slice(0, reader->text), addresses, address_count};
    return given;
}

void pytorch_add_calls(const PytorchMessage *message, Descriptions *out) {
    Error error;
    Reader reader = {text_slice(&message->text), &error, false};
    if (pattern_capture("(?s)(data_type =|groups =|(?:input|output): Tensor|FilterDescriptor).*\\1",
                        reader.text, &(Slice){0})) {
        out->on_damage(out->context, message->line, "PyTorch's message is mixed with another");
        return;
    }
    // PyTorch prints this block only in an error, so the call failed even if no status is left.
    DescribedCall call = {.origin = ORIGIN_MESSAGE,
                          .report.source = "PyTorch's message",
                          .line = message->line,
                          .status_line = message->status_line};
    described_call_set_status(
        &call, slice_of(message->status[0] != '\0' ? message->status : STATUS_UNKNOWN));
    const GivenValues *given[DIRECTIONS] = {0};
    const char *functions[DIRECTIONS] = {0};
    for (size_t i = 0; i < WORDINGS && call.given == NULL; i++) {
        if (pattern_capture(wordings[i].algorithm_pattern, reader.text, &(Slice){0})) {
            call.function = wordings[i].function;
            call.given = read_call(&reader, &wordings[i], out->arena);
        }
    }
    for (size_t i = 0; i < DIRECTIONS && call.given == NULL; i++) {
        functions[i] = wordings[i].function;
        given[i] = read_call(&reader, &wordings[i], out->arena);
    }
    if (reader.failed) {
        out->on_damage(out->context, message->line, error.message);
    } else if (call.given != NULL) {
        descriptions_add(out, &call);
    } else {
        descriptions_add_directions(out, call, given, functions, message->direction);
    }
}
