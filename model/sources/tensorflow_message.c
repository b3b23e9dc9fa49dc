// TensorFlow prints a convolution's parameters, without its direction, when no engine of cuDNN's
// heuristics has worked: "Conv: batch: 2", "in_depths: 3" and so on, one on each line.
#include <stdio.h>

#include "base/pattern.h"
#include "model/sources/framework_messages.h"
#include "model/sources/source_graph.h"
#include "model/sources/status_text.h"

enum { MOST_SPATIAL = 3, LONGEST_PARAMETERS = 8192 };

typedef struct {
    int64_t items[MOST_SPATIAL + 1];
    size_t count;
} Numbers;

// Every "NAME: NUMBER" of the text. A name may follow the "\n" of a message in quotes.
static Numbers numbers_of(Slice text, const char *name, Arena *arena) {
    const char *pattern = arena_printf(arena, "(?:\\b|\\\\n)%s:\\s+(\\d{1,9})\\b", name);
    Numbers field = {0};
    Slice digits;
    while (field.count < COUNT_OF(field.items) && pattern_capture(pattern, text, &digits)) {
        text = slice_between(slice_end(digits), slice_end(text));
        slice_take_signed(&digits, &field.items[field.count++]);
    }
    return field;
}

static double real_of(Slice text, const char *pattern, double otherwise) {
    Slice digits;
    if (pattern_capture(pattern, text, &digits)) {
        slice_to_double(digits, &otherwise);
    }
    return otherwise;
}

static const DataType *type_of(Slice text) {
    Slice name = {0};
    pattern_capture("dtype:\\s+DT_(\\w+)", text, &name);
    return slice_is(name, "FLOAT")      ? api_data_type(API_DATA_FLOAT)
           : slice_is(name, "HALF")     ? api_data_type(API_DATA_HALF)
           : slice_is(name, "BFLOAT16") ? api_data_type(API_DATA_BFLOAT16)
           : slice_is(name, "DOUBLE")   ? api_data_type(API_DATA_DOUBLE)
                                        : NULL;
}

// Most kernels print the padding of one side. Those for three dimensions have printed the total of
// both sides, which shows in its being just what "SAME" needs.
static bool padding_is_total(int64_t padding, int64_t size, int64_t reach, int64_t stride,
                             size_t spatial) {
    int64_t same = (size + stride - 1) / stride * stride - stride + reach - size;
    return padding == same && (spatial == MOST_SPATIAL || padding % 2 == 0);
}

static Tensor packed(const DataType *type, const int64_t *dims, size_t rank, bool channels_last,
                     Arena *arena) {
    Integers kept = integers_copy((Integers){dims, rank}, arena);
    return (Tensor){type, kept, packed_strides(kept, channels_last, arena)};
}

static bool read_parameters(Slice text, Arena *arena, FrameworkConvolution *convolution) {
    Numbers in = numbers_of(text, "in", arena);
    Numbers filter = numbers_of(text, "filter", arena);
    Numbers dilation = numbers_of(text, "dilation", arena);
    Numbers stride = numbers_of(text, "stride", arena);
    Numbers padding = numbers_of(text, "padding", arena);
    int64_t groups = numbers_of(text, "group_count", arena).items[0];
    int64_t x[MOST_SPATIAL + 2] = {numbers_of(text, "batch", arena).items[0],
                                   numbers_of(text, "in_depths", arena).items[0]};
    int64_t y[MOST_SPATIAL + 2] = {x[0], numbers_of(text, "out_depths", arena).items[0]};
    int64_t w[MOST_SPATIAL + 2] = {y[1], x[1] / (groups > 0 ? groups : 1)};
    const DataType *type = type_of(text);
    size_t spatial = in.count;
    // With two dimensions, a third `filter` is the filter's depth.
    if (type == NULL || spatial < 2 || spatial > MOST_SPATIAL || filter.count < spatial ||
        dilation.count != spatial || stride.count != spatial || padding.count != spatial ||
        x[0] == 0 || w[0] == 0 || w[1] == 0) {
        return false;
    }
    int64_t *lower = ARENA_NEW(arena, int64_t, spatial);
    int64_t *upper = ARENA_NEW(arena, int64_t, spatial);
    for (size_t i = 0; i < spatial; i++) {
        if (stride.items[i] == 0) {
            return false;
        }
        x[i + 2] = in.items[i];
        w[i + 2] = filter.items[i];
        int64_t reach = (filter.items[i] - 1) * dilation.items[i] + 1;
        int64_t pad = padding.items[i];
        bool is_total = padding_is_total(pad, in.items[i], reach, stride.items[i], spatial);
        lower[i] = is_total ? pad / 2 : pad;
        upper[i] = is_total ? pad - lower[i] : pad;
        y[i + 2] = (in.items[i] + lower[i] + upper[i] - reach) / stride.items[i] + 1;
    }
    // Format 0 is NHWC, and a field that is 0 is not printed.
    bool channels_last = numbers_of(text, "data_format", arena).items[0] == 0;
    *convolution = (FrameworkConvolution){
        .x = packed(type, x, spatial + 2, channels_last, arena),
        .w = packed(type, w, spatial + 2, channels_last, arena),
        .y = packed(type, y, spatial + 2, channels_last, arena),
        .settings = {{lower, spatial},
                     {upper, spatial},
                     integers_copy((Integers){stride.items, spatial}, arena),
                     integers_copy((Integers){dilation.items, spatial}, arena),
                     .mode = API_CROSS_CORRELATION},
        .bias_type = slice_find(text, "fusion {") != NULL ? type : NULL,
        .scale = real_of(text, "conv_scale: ([-\\d.e]+)", 1),
        .side_scale = real_of(text, "side_input_scale: ([-\\d.e]+)", 0),
        .leak = real_of(text, "leakyrelu_alpha: ([-\\d.e]+)", 0)};
    pattern_capture("activation_mode: k(\\w+)", text, &convolution->activation);
    return true;
}

// "NVIDIA A10 sm_8.6 with 23836098560B RAM and 72 cores"; NULL if the text has no such name.
static const Device *device_of(Slice text, Arena *arena) {
    Slice rest;
    Slice name;
    if (!pattern_capture("device_identifier: \"([\\w -]+ sm_\\d\\d?\\.\\d with \\d+B RAM and \\d+)",
                         text, &rest) ||
        !slice_take_until(&rest, " sm_", &name)) {
        return NULL;
    }
    Device *device = ARENA_NEW(arena, Device, 1);
    snprintf(device->name, sizeof device->name, "%.*s", SLICE_ARGS(name));
    uint64_t major = 0;
    uint64_t minor = 0;
    bool read = slice_take_unsigned(&rest, &major) && major < 100 && slice_take(&rest, ".") &&
                slice_take_unsigned(&rest, &minor) && minor < 10 && slice_take(&rest, " with ") &&
                slice_take_unsigned(&rest, &device->memory) && slice_take(&rest, "B RAM and ") &&
                slice_take_signed(&rest, &device->multiprocessors);
    device->capability = (int64_t)(major * 100 + minor * 10);
    return read ? device : NULL;
}

static uint64_t hash_of(const FrameworkConvolution *convolution) {
    const ConvolutionSettings *settings = &convolution->settings;
    Integers lists[] = {settings->lower_pad, settings->upper_pad, settings->stride,
                        settings->dilation};
    uint64_t hash = hash_slice(convolution->bias_type != NULL, convolution->activation);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        hash = hash_slice(hash,
                          (Slice){(const char *)lists[i].items, lists[i].count * sizeof(int64_t)});
    }
    return tensor_hash(tensor_hash(hash, &convolution->x), &convolution->w);
}

// `after` is the text up to the next such message.
static void add_calls(MessageState *state, const ConsoleText *text, Slice parameters, Slice after) {
    static const char *const functions[DIRECTIONS] = {GRAPH_FUNCTION, GRAPH_FUNCTION,
                                                      GRAPH_FUNCTION};
    Descriptions *out = state->out;
    DescribedCall call = {GRAPH_FUNCTION, .origin = ORIGIN_MESSAGE,
                          .report.source = "TensorFlow's message", .status = STATUS_UNKNOWN,
                          .line = console_text_line(text, parameters.data)->number};
    FrameworkConvolution convolution;
    Error error = {"its parameters are not whole, or have a type that cudnnlog does not know"};
    arena_reset(&state->scratch);
    if (!read_parameters(parameters, &state->scratch, &convolution) ||
        framework_convolution_graph(&convolution, &state->scratch, &error) == NULL) {
        error_format(&error, "TensorFlow's convolution cannot be rebuilt: %s", error.message);
        out->on_damage(out->context, call.line, error.message);
        return;
    }
    uint64_t hash = hash_of(&convolution);
    if (!message_is_new(state, hash)) {
        return;
    }
    read_parameters(parameters, out->arena, &convolution);
    call.report.device = device_of(parameters, out->arena);
    const char *gave_up = slice_find(after, "No algorithm worked");
    if (gave_up != NULL) {
        call.status_line = console_text_line(text, gave_up)->number;
        status_in_text(slice_from(after, gave_up, LONGEST_PARAMETERS), call.status);
    } else {
        call.report.doubt = "TensorFlow went on to its fallback engines, and one may have worked.";
    }
    const GivenValues *given[DIRECTIONS] = {0};
    for (int i = 0; i < (convolution.bias_type != NULL ? 1 : DIRECTIONS); i++) {
        convolution.direction = i;
        CallValues values = {
            .graph = framework_convolution_graph(&convolution, out->arena, &error),
            .assumption = "TensorFlow's message does not say whether its padding is that of one "
                          "side; it was taken for the total where that is what SAME needs"};
        given[i] = source_execution(values, NULL, hash_number(hash, (uint64_t)i), out->arena);
    }
    if (convolution.bias_type != NULL) {
        call.given = given[0];
        descriptions_add(out, &call);
    } else {
        descriptions_add_directions(out, call, given, functions, direction_in_text(after));
    }
}

void tensorflow_read_messages(MessageState *state, const ConsoleText *text) {
    Slice lines = text_slice(&text->lines);
    Slice cursor = lines;
    for (Slice before; slice_take_until(&cursor, "in_depths:", &before);) {
        const char *start = slice_find_last(slice_before(before, slice_end(before), 400), "batch:");
        if (start == NULL || !console_text_is_fresh(text, start)) {
            continue;
        }
        const char *next = slice_find(cursor, "in_depths:");
        Slice after = slice_from(next != NULL ? slice_between(start, next) : lines, start,
                                 LONGEST_CONSOLE_MESSAGE);
        Slice parameters = slice_from(after, start, LONGEST_PARAMETERS);
        const char *end = slice_find(parameters, "version:");
        parameters = end != NULL ? slice_between(start, end) : parameters;
        if (message_is_new(state, hash_slice(0, parameters))) {
            add_calls(state, text, parameters, after);
        }
    }
}
