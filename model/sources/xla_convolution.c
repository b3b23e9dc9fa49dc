#include "model/sources/xla_convolution.h"

#include "base/pattern.h"
#include "model/sources/console_text.h"

enum { MOST_AXES = 5, MOST_OPERANDS = 4, LONGEST_RESULT = 300, LONGEST_CALL = 8192 };

// Its dimensions are in XLA's order, and `layout` lists them from the innermost.
typedef struct {
    const DataType *type;
    int64_t dims[MOST_AXES], layout[MOST_AXES];
    size_t rank;
} Shape;

static size_t take_list(Slice *cursor, const char *separator, int64_t items[MOST_AXES]) {
    size_t count = 0;
    while (count < MOST_AXES && slice_take_signed(cursor, &items[count])) {
        count++;
        slice_take(cursor, separator);
    }
    return count;
}

// "f16[4,20,20,48]{3,2,1,0}"
static bool take_shape(Slice *cursor, Shape *shape) {
    static const struct {
        const char *opening;
        int type;
    } types[] = {{"f16[", API_DATA_HALF},   {"bf16[", API_DATA_BFLOAT16}, {"f32[", API_DATA_FLOAT},
                 {"f64[", API_DATA_DOUBLE}, {"s8[", API_DATA_INT8},       {"s32[", API_DATA_INT32}};
    *shape = (Shape){0};
    for (size_t i = 0; i < COUNT_OF(types) && shape->type == NULL; i++) {
        shape->type = slice_take(cursor, types[i].opening) ? api_data_type(types[i].type) : NULL;
    }
    shape->rank = shape->type != NULL ? take_list(cursor, ",", shape->dims) : 0;
    if (shape->rank == 0 || !slice_take(cursor, "]")) {
        return false;
    }
    for (size_t i = 0; i < shape->rank; i++) {
        shape->layout[i] = (int64_t)(shape->rank - 1 - i);
    }
    return !slice_take(cursor, "{") ||
           (take_list(cursor, ",", shape->layout) == shape->rank && slice_take(cursor, "}"));
}

static bool look_up(Slice above, Slice name, Arena *arena, Shape *shape) {
    const char *definition = arena_printf(arena, "%.*s=", SLICE_ARGS(name));
    const char *found = slice_starts_with(name, "%") ? slice_find_last(above, definition) : NULL;
    Slice rest =
        found != NULL ? slice_between(found + name.size + 1, slice_end(above)) : (Slice){0};
    return take_shape(&rest, shape);
}

static size_t read_operands(Slice list, Slice above, Arena *arena, Shape shapes[MOST_OPERANDS]) {
    size_t count = 0;
    for (; count < MOST_OPERANDS && list.size > 0; count++) {
        bool has_shape = take_shape(&list, &shapes[count]);
        Slice name = {0};
        slice_take_piece(&list, ',', &name);
        if (!has_shape && !look_up(above, name, arena, &shapes[count])) {
            return 0;
        }
    }
    return count;
}

// `labels` names XLA's dimensions, as in "b01f", and `order` has them in cuDNN's order. cuDNN has
// no convolution of one spatial dimension, so XLA adds another of size 1.
static bool tensor_of_shape(const Shape *shape, Slice labels, const char *order, Arena *arena,
                            Tensor *tensor) {
    int64_t by_axis[MOST_AXES] = {0};
    int64_t next = 1;
    for (size_t i = 0; i < shape->rank; i++) {
        int64_t axis = shape->layout[i];
        if (axis < 0 || (size_t)axis >= shape->rank || by_axis[axis] != 0 ||
            shape->dims[axis] < 1) {
            return false;
        }
        by_axis[axis] = next;
        if (__builtin_mul_overflow(next, shape->dims[axis], &next)) {
            return false;
        }
    }
    int64_t *dims = ARENA_NEW(arena, int64_t, MOST_AXES);
    int64_t *strides = ARENA_NEW(arena, int64_t, MOST_AXES);
    for (size_t i = 0; i < shape->rank; i++) {
        const char *label = memchr(labels.data, order[i], labels.size);
        if (label == NULL || labels.size != shape->rank) {
            return false;
        }
        dims[i] = shape->dims[label - labels.data];
        strides[i] = by_axis[label - labels.data];
    }
    size_t rank = shape->rank;
    if (rank == 3) {
        dims[rank] = 1;
        strides[rank++] = strides[2];
    }
    *tensor = (Tensor){shape->type, {dims, rank}, {strides, rank}};
    return shape->rank >= 3;
}

// One of the window's lists, as in "stride=2x2". The padding has pairs: "pad=1_1x0_1".
static Integers window_list(Slice window, const char *name, size_t count, int64_t usual,
                            bool second_of_pair, Arena *arena) {
    int64_t *items = ARENA_NEW(arena, int64_t, count);
    bool more = slice_take_until(&window, name, &(Slice){0});
    for (size_t i = 0; i < count; i++) {
        int64_t first = usual;
        int64_t second = usual;
        more = more && slice_take_signed(&window, &first);
        if (more && slice_take(&window, "_")) {
            slice_take_signed(&window, &second);
        }
        more = more && slice_take(&window, "x");
        items[i] = second_of_pair ? second : first;
    }
    return (Integers){items, count};
}

static double config_number(Slice call, const char *name, double otherwise, Arena *arena) {
    Slice digits;
    if (pattern_capture(arena_printf(arena, "%s\"?:(-?[\\d.]+(?:e[-+]?\\d+)?)", name), call,
                        &digits)) {
        slice_to_double(digits, &otherwise);
    }
    return otherwise;
}

static void read_fusion(Slice call, const Shape *bias, Arena *arena,
                        FrameworkConvolution *convolution) {
    convolution->bias_type = bias->type;
    pattern_capture("activation_mode\"?:\"?k?(\\w+)", call, &convolution->activation);
    // Older versions print the number of the activation.
    if (slice_is_any(convolution->activation, "0|2")) {
        convolution->activation = slice_of(slice_is(convolution->activation, "0") ? "" : "Relu");
    }
    convolution->scale = config_number(call, "conv_result_scale", 1, arena);
    convolution->side_scale = config_number(call, "side_input_scale", 0, arena);
    convolution->leak = config_number(call, "leakyrelu_alpha", 0, arena);
}

// Whatever the direction, the labels and the window are those of the forward convolution.
static bool read_tensors(Slice labels, const Shape *x, const Shape *w, const Shape *y, Arena *arena,
                         FrameworkConvolution *convolution) {
    Slice of_x;
    Slice of_w;
    return slice_take_until(&labels, "_", &of_x) && slice_take_until(&labels, "-", &of_w) &&
           x->rank == w->rank && x->rank == y->rank &&
           tensor_of_shape(x, of_x, "bf012", arena, &convolution->x) &&
           tensor_of_shape(w, of_w, "oi012", arena, &convolution->w) &&
           tensor_of_shape(y, slice_without_prefix(labels, ">"), "bf012", arena, &convolution->y);
}

static uint64_t hash_of(const FrameworkConvolution *convolution, Slice window) {
    uint64_t hash =
        hash_slice(hash_slice((uint64_t)convolution->direction, window), convolution->activation);
    double factors[] = {convolution->scale, convolution->side_scale, convolution->leak};
    hash = hash_slice(hash, (Slice){(const char *)factors, sizeof factors});
    return tensor_hash(tensor_hash(tensor_hash(hash, &convolution->x), &convolution->w),
                       &convolution->y);
}

bool xla_read_convolution(Slice text, const char *call, Arena *arena,
                          FrameworkConvolution *convolution, uint64_t *hash, Error *error) {
    Slice rest = slice_skip(slice_from(text, call, LONGEST_CALL), strlen("custom-call("));
    const char *next = slice_find(rest, "custom-call(");
    rest = next != NULL ? slice_between(rest.data, next) : rest;
    Slice list = {0};
    Slice window;
    Slice labels;
    Slice target;
    slice_take_until(&rest, ")", &list);
    if (!pattern_capture("window=\\{([^}]*)\\}", rest, &window) ||
        !pattern_capture("dim_labels=([\\w?]+->?[\\w?]+)", rest, &labels) ||
        !pattern_capture("cudnn\\$?conv(\\w+)", rest, &target)) {
        return FAIL(error, "its window, its dim_labels or its target is missing");
    }
    bool is_fused = slice_starts_with(target, "BiasActivationForward");
    *convolution =
        (FrameworkConvolution){.direction = slice_starts_with(target, "BackwardInput")    ? 1
                                            : slice_starts_with(target, "BackwardFilter") ? 2
                                                                                          : 0};
    if (convolution->direction == 0 && !is_fused &&
        (!slice_starts_with(target, "Forward") || slice_starts_with(target, "ForwardGraph"))) {
        return FAIL(error, "cudnnlog does not know its target");
    }
    Shape result;
    Shape operands[MOST_OPERANDS];
    Slice before = slice_before(text, call, LONGEST_RESULT);
    const char *opening = slice_find_last(before, "(");
    Slice results = opening != NULL ? slice_between(opening + 1, call) : (Slice){0};
    if (read_operands(list, slice_before(text, call, LONGEST_CONSOLE_MESSAGE), arena, operands) <
            (is_fused ? 3U : 2U) ||
        !take_shape(&results, &result)) {
        return FAIL(error, "it does not give the shapes of its operands and its result, or they "
                           "have a type that cudnnlog does not know. With "
                           "XLA_FLAGS=--xla_dump_to=FOLDER, XLA writes the whole module");
    }
    const Shape *roles[][3] = {{&operands[0], &operands[1], &result},
                               {&result, &operands[1], &operands[0]},
                               {&operands[0], &result, &operands[1]}};
    const Shape **own = roles[convolution->direction];
    if (!read_tensors(labels, own[0], own[1], own[2], arena, convolution)) {
        return FAIL(error, "its dim_labels do not fit its shapes");
    }
    size_t count = convolution->x.dims.count - 2;
    if (!integers_all_are(window_list(window, "lhs_dilate=", count, 1, false, arena), 1)) {
        return FAIL(error, "its input is dilated, which cuDNN cannot be asked for");
    }
    convolution->settings = (ConvolutionSettings){
        window_list(window, "pad=", count, 0, false, arena),
        window_list(window, "pad=", count, 0, true, arena),
        window_list(window, "stride=", count, 1, false, arena),
        window_list(window, "rhs_dilate=", count, 1, false, arena),
        .mode =
            slice_find(window, "rhs_reversal=1") != NULL ? API_CONVOLUTION : API_CROSS_CORRELATION};
    if (is_fused) {
        read_fusion(rest, &operands[2], arena, convolution);
    }
    *hash = hash_of(convolution, window) + is_fused;
    return true;
}
