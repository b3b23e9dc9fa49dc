#include "model/sources/pytorch_message.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/pattern.h"
#include "model/values/constants.h"

enum { LONGEST_MESSAGE = 16 * 1024, LEAST_RANK = 3, LONGEST_LABEL = 120 };
// The lines from the error to the parameters, with a Python snippet between them.
enum { LONGEST_PREAMBLE = 40 };

static Slice start_of(Slice line) {
    return (Slice){line.data, line.size < LONGEST_LABEL ? line.size : LONGEST_LABEL};
}

static void note_error(PytorchMessages *messages, uint64_t line, Slice text) {
    const char *found = slice_find(text, "CUDNN_STATUS_");
    if (slice_find(text, found != NULL ? "rror" : "Error: ") == NULL) {
        return;
    }
    PytorchMessage *error = &messages->errors[messages->error_count++ % MOST_MESSAGES];
    *error = (PytorchMessage){.status_line = line};
    label_read(start_of(text), &error->label);
    for (size_t i = 0; found != NULL && found + i < slice_end(text) && i + 1 < STATUS_NAME_SIZE &&
                       (found[i] == '_' || (found[i] >= 'A' && found[i] <= 'Z'));
         i++) {
        error->status[i] = found[i];
    }
}

// Its error is the last one above it with its label, or else the very last, if that is close by.
static void begin_message(PytorchMessages *messages, uint64_t line, Slice prefix) {
    PytorchMessage message = {.line = line};
    label_read(prefix, &message.label);
    const PytorchMessage *chosen = NULL;
    for (uint64_t back = 1; back <= messages->error_count && back <= MOST_MESSAGES; back++) {
        const PytorchMessage *error =
            &messages->errors[(messages->error_count - back) % MOST_MESSAGES];
        bool has_label = label_starts(&message.label, &error->label);
        bool shares_console = has_label && message.label.count > 0;
        if ((has_label || back == 1) &&
            line - error->status_line <= (shares_console ? MOST_MESSAGES : 1U) * LONGEST_PREAMBLE) {
            chosen = error;
        }
        if (has_label) {
            break;
        }
    }
    if (chosen != NULL) {
        memcpy(message.status, chosen->status, sizeof message.status);
        message.status_line = chosen->status_line;
    }
    VECTOR_PUSH(&messages->messages, message);
}

static Text *text_of_owner(const PytorchMessages *messages, Slice line) {
    Label label;
    label_read(start_of(line), &label);
    for (size_t i = messages->messages.count; i-- > 0;) {
        if (label_starts(&messages->messages.items[i].label, &label)) {
            return &messages->messages.items[i].text;
        }
    }
    return &messages->messages.items[messages->messages.count - 1].text;
}

void pytorch_messages_add_line(PytorchMessages *messages, uint64_t line, Slice text) {
    const char *start = slice_find(text, "ConvolutionParams");
    // The name is also in the C++ stack traces that PyTorch prints.
    start = start != NULL && slice_ends_with(slice_between(text.data, start), "::") ? NULL : start;
    Slice prefix = slice_between(text.data, start != NULL ? start : slice_end(text));
    note_error(messages, line, prefix);
    if (start != NULL && messages->messages.count < MOST_MESSAGES) {
        begin_message(messages, line, prefix.size <= LONGEST_LABEL ? prefix : (Slice){0});
    } else if (start != NULL && messages->first_unkept_line == 0) {
        messages->first_unkept_line = line;
    }
    size_t count = messages->messages.count;
    if (count == 0 || messages->first_unkept_line != 0 ||
        line - messages->messages.items[count - 1].line > MOST_MESSAGES * LONGEST_PREAMBLE) {
        return;
    }
    Text *kept =
        start != NULL ? &messages->messages.items[count - 1].text : text_of_owner(messages, text);
    text = start != NULL ? slice_skip(text, prefix.size) : text;
    if (kept->size < LONGEST_MESSAGE) {
        text_append(kept,
                    (Slice){text.data, text.size < LONGEST_MESSAGE ? text.size : LONGEST_MESSAGE});
        text_add(kept, "\n");
    }
}

void pytorch_messages_free(PytorchMessages *messages) {
    for (size_t i = 0; i < messages->messages.count; i++) {
        text_free(&messages->messages.items[i].text);
    }
    VECTOR_FREE(&messages->messages);
}

// Reads one message. Lines may have any prefix, or be joined into one; after the first thing that
// is missing, the rest is read as empty.
typedef struct {
    Slice text;
    Text *out;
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

static void write_enum(Reader *reader, const char *name, const char *type, Slice symbol) {
    int64_t number = -1;
    api_constant(symbol, &number);
    text_printf(reader->out, "i!         %s: type=%s; val=%.*s (%" PRId64 ");\n", name, type,
                SLICE_ARGS(symbol), number);
}

// PyTorch pads its convolution parameters to three, so only the first `count` are taken.
static void write_list(Reader *reader, Slice within, const char *name, const char *logged,
                       uint64_t count) {
    char pattern[96];
    snprintf(pattern, sizeof pattern, "\\b%s = \\[?((?:-?\\d+, ?){%d}-?\\d+)(?: ?[],]|\\n\\s*\\S)",
             name, (int)count - 1);
    Slice list = require(reader, within, name, pattern);
    text_printf(reader->out, "i!         %s: type=int; val=[", logged);
    for (size_t i = 0; i < list.size; i++) {
        text_append(reader->out, (Slice){list.data + i, list.data[i] != ' '});
    }
    text_add(reader->out, "];\n");
}

static Slice block_of(Reader *reader, const char *name) {
    char pattern[96];
    snprintf(pattern, sizeof pattern, "(?s)%s: \\w+Descriptor(.*?)(?:Descriptor|Pointer addr|\\z)",
             name);
    return require(reader, reader->text, name, pattern);
}

static uint64_t rank_of(Reader *reader, Slice block) {
    Slice digits = require(reader, block, "nbDims", "nbDims = ([3-8])\\b");
    uint64_t rank = LEAST_RANK;
    slice_take_unsigned(&digits, &rank);
    return rank;
}

static Slice address_of(const Reader *reader, const char *name) {
    char pattern[64];
    Slice address = {0};
    snprintf(pattern, sizeof pattern, "\\b%s: (?:0x)?([0-9a-fA-F]{1,16})\\b", name);
    pattern_capture(pattern, reader->text, &address);
    return address;
}

static void write_tensor(Reader *reader, const char *name, const char *logged) {
    bool is_filter = strcmp(name, "weight") == 0;
    Slice block = block_of(reader, name);
    uint64_t rank = rank_of(reader, block);
    text_printf(reader->out, "i!     %sDesc: type=cudnn%sDescriptor_t:\n", logged,
                is_filter ? "Filter" : "Tensor");
    write_enum(reader, "dataType", "cudnnDataType_t",
               require(reader, block, "type", "\\btype = (CUDNN_\\w+)"));
    text_printf(reader->out, "i!         nbDims: type=int; val=%" PRIu64 ";\n", rank);
    write_list(reader, block, "dimA", "dimA", rank);
    if (is_filter) {
        write_enum(reader, "format", "cudnnTensorFormat_t",
                   require(reader, block, "tensor_format", "tensor_format = (CUDNN_\\w+)"));
    } else {
        write_list(reader, block, "strideA", "strideA", rank);
    }
    // Unless the last address is there and not cut, the buffers are aligned and far apart.

    Slice address = slice_of(is_filter        ? "100000000000"
                             : name[0] == 'i' ? "200000000000"
                                              : "300000000000");
    size_t digits = address_of(reader, "input").size;
    if (digits > 0 && address_of(reader, "weight").size >= digits &&
        address_of(reader, "output").size > 0) {
        address = address_of(reader, name);
    }
    text_printf(reader->out, "i!     %sData: location=dev; addr=0x%.*s;\n", logged,
                SLICE_ARGS(address));
}

// The types of computing and of math are not printed. They are those that PyTorch starts from.
static void write_convolution(Reader *reader, Slice type) {
    uint64_t spatial = rank_of(reader, block_of(reader, "input")) - 2;
    bool is_small = slice_is_any(type, "CUDNN_DATA_HALF|CUDNN_DATA_BFLOAT16");
    bool no_tf32 = slice_is(type, "CUDNN_DATA_FLOAT") &&
                   slice_find(reader->text, "allow_tf32 = false") != NULL;
    text_add(reader->out,
             "i!     convDesc: type=cudnnConvolutionDescriptor_t:\n"
             "i!         mode: type=cudnnConvolutionMode_t; val=CUDNN_CROSS_CORRELATION (1);\n");
    write_enum(reader, "dataType", "cudnnDataType_t",
               is_small ? slice_of("CUDNN_DATA_FLOAT") : type);
    text_printf(reader->out,
                "i!         mathType: type=cudnnMathType_t; val=%s;\n"
                "i!         arrayLength: type=int; val=%" PRIu64 ";\n",
                is_small  ? "CUDNN_TENSOR_OP_MATH (1)"
                : no_tf32 ? "CUDNN_FMA_MATH (3)"
                          : "CUDNN_DEFAULT_MATH (0)",
                spatial);
    write_list(reader, reader->text, "padding", "padA", spatial);
    write_list(reader, reader->text, "stride", "strideA", spatial);
    write_list(reader, reader->text, "dilation", "dilationA", spatial);
    Slice groups = require(reader, reader->text, "groups", "\\bgroups = (\\d+)");
    text_printf(reader->out, "i!         groupCount: type=int; val=%.*s;\n", SLICE_ARGS(groups));
}

static const struct Direction {
    const char *function, *pattern;
    const char *input, *weight, *output;
    const char *algorithm_type, *algorithm_prefix, *algorithms;
} directions[PYTORCH_DIRECTIONS] = {
    {"cudnnConvolutionForward", "Forward algorithm: (\\d+)", "x", "w", "y", "Fwd", "FWD",
     "IMPLICIT_GEMM|IMPLICIT_PRECOMP_GEMM|GEMM|DIRECT|FFT|FFT_TILING|WINOGRAD|WINOGRAD_NONFUSED"},
    {"cudnnConvolutionBackwardData", "Backward data algorithm: (\\d+)", "dx", "w", "dy", "BwdData",
     "BWD_DATA", "0|1|FFT|FFT_TILING|WINOGRAD|WINOGRAD_NONFUSED"},
    {"cudnnConvolutionBackwardFilter", "Backward filter algorithm: (\\d+)", "x", "dw", "dy",
     "BwdFilter", "BWD_FILTER", "0|1|FFT|3|WINOGRAD|WINOGRAD_NONFUSED|FFT_TILING"},
};

static void write_algorithm(Text *out, const struct Direction *direction, Slice digits) {
    uint64_t number = 0;
    Slice cursor = digits;
    slice_take_unsigned(&cursor, &number);
    Slice names = slice_of(direction->algorithms);
    Slice name = digits;
    for (uint64_t i = 0; i <= number; i++) {
        if (!slice_take_piece(&names, '|', &name)) {
            name = digits;
            break;
        }
    }
    text_printf(
        out,
        "i!     algo: type=cudnnConvolution%sAlgo_t; val=CUDNN_CONVOLUTION_%s_ALGO_%.*s (%.*s);\n",
        direction->algorithm_type, direction->algorithm_prefix, SLICE_ARGS(name),
        SLICE_ARGS(digits));
}

static void write_call(Reader *reader, const struct Direction *direction) {
    Slice type = require(reader, reader->text, "data_type", "data_type = (CUDNN_\\w+)");
    const char *scalar = slice_is(type, "CUDNN_DATA_DOUBLE") ? "DOUBLE" : "FLOAT";
    text_printf(reader->out,
                "i!     alpha: type=CUDNN_DATA_%s; val=1.000000;\n"
                "i!     beta: type=CUDNN_DATA_%s; val=0.000000;\n",
                scalar, scalar);
    write_tensor(reader, "input", direction->input);
    write_tensor(reader, "weight", direction->weight);
    write_tensor(reader, "output", direction->output);
    write_convolution(reader, type);
    Slice algorithm;
    if (pattern_capture(direction->pattern, reader->text, &algorithm)) {
        write_algorithm(reader->out, direction, algorithm);
    }
}

size_t pytorch_message_calls(const PytorchMessage *message, FunctionNames *names,
                             Call calls[PYTORCH_DIRECTIONS], Error *error) {
    Text body = {0};
    Reader reader = {text_slice(&message->text), &body, error, false};
    if (pattern_capture("(?s)(data_type =|groups =|(?:input|output): Tensor|FilterDescriptor).*\\1",
                        reader.text, &(Slice){0})) {
        error_format(error, "PyTorch's message is mixed with another");
        return 0;
    }
    size_t first = 0;
    while (first < PYTORCH_DIRECTIONS &&
           !pattern_capture(directions[first].pattern, reader.text, &(Slice){0})) {
        first++;
    }
    size_t count = first < PYTORCH_DIRECTIONS ? 1 : PYTORCH_DIRECTIONS;
    for (size_t i = 0; i < count; i++) {
        const struct Direction *direction = &directions[count == 1 ? first : i];
        const Function *function =
            function_of_record(names, slice_of(direction->function), (Slice){0});
        text_clear(&body);
        write_call(&reader, direction);
        call_clear(&calls[i]);
        calls[i].place = (CallPlace){.line = message->line, .function = function};
        calls[i].origin = count == 1 ? ORIGIN_MESSAGE : ORIGIN_MESSAGE_WITHOUT_DIRECTION;
        call_add_part(&calls[i], PART_ARGUMENTS, function,
                      &(Record){.line = message->line, .body = text_slice(&body)});
        call_offer_status(&calls[i], STATUS_FROM_MESSAGE, slice_of(message->status),
                          message->status_line);
    }
    text_free(&body);
    return reader.failed ? 0 : count;
}
