#include "replay/reference/resample.h"

#include "replay/reference/windows.h"

// One of the whole numbers that resampling gives as fractions, or -1.
static int64_t whole_fraction(Node node, int attribute, int axis) {
    enum { LARGEST = 4096 };
    Integers pairs = node_integers(node, attribute);
    size_t at = 2 * (size_t)(axis - 2);
    return at + 1 < pairs.count && pairs.items[at + 1] == 1 && pairs.items[at] <= LARGEST
               ? pairs.items[at]
               : -1;
}

// The shape of the result, which has an element for each window.
static RefShape windows_shape(Node node) {
    bool is_forward = node_tensor(node, OF(RESAMPLE_FWD_YDESC)) != NULL;
    return node_shape(node, is_forward ? OF(RESAMPLE_FWD_YDESC) : OF(RESAMPLE_BWD_DYDESC));
}

// The element at one position along an axis of each window.
static RefId tap_of(Node node, RefId x, int axis, int64_t tap, double padding) {
    RefId part = build_slice(
        node.builder, x, axis, tap - whole_fraction(node, API_ATTR_RESAMPLE_PRE_PADDINGS, axis),
        windows_shape(node).dims[axis], whole_fraction(node, API_ATTR_RESAMPLE_STRIDES, axis));
    if (part != x && part != 0) {
        node.builder->steps.items[part].reals[0] = padding;
    }
    return part;
}

// Combines the elements of each window, one axis after another.
static RefId combine_windows(Node node, RefFunction function, RefId x, double padding) {
    Builder *builder = node.builder;
    RefShape shape = windows_shape(node);
    for (int d = 2; d < shape.rank; d++) {
        int64_t window = whole_fraction(node, API_ATTR_RESAMPLE_WINDOW_DIMS, d);
        int64_t before = whole_fraction(node, API_ATTR_RESAMPLE_PRE_PADDINGS, d);
        int64_t stride = whole_fraction(node, API_ATTR_RESAMPLE_STRIDES, d);
        if (window < 1 || before < 0 || stride < 1) {
            return builder_fail(builder, "there is no reference for a fractional or huge window");
        }
        RefId total = 0;
        for (int64_t tap = 0; tap < window; tap++) {
            RefId part = tap_of(node, x, d, tap, padding);
            total = tap > 0 ? build_binary(builder, function, total, part) : part;
        }
        x = total;
    }
    return x;
}

// What an average divides by. For a maximum it is the number of elements that are not padding.
static RefId window_counts(Node node, RefShape image) {
    image.dims[0] = image.dims[1] = 1;
    RefId ones = build_broadcast(node.builder, build_constant(node.builder, 1), image);
    return combine_windows(node, REF_ADD, ones,
                           node_integer(node, API_ATTR_RESAMPLE_MODE) ==
                               API_RESAMPLE_AVGPOOL_INCLUDE_PADDING);
}

// A window that holds no element, or padding of zeros, has no defined maximum.
static RefId window_maxima(Node node, RefId x) {
    Builder *builder = node.builder;
    bool pads_zeros = node_integer(node, API_ATTR_RESAMPLE_PADDING_MODE) == API_ZERO_PAD;
    RefId count = window_counts(node, shape_of(builder, x));
    RefId maxima = combine_windows(node, REF_MAX, x, pads_zeros ? NAN : -INFINITY);
    return build_select(builder, count, maxima, build_constant(builder, NAN));
}

// The position of each window's first maximum, counted with the last axis running fastest. The
// earlier axes are already fixed in x, at the position `before`. Without a maximum it is `found`.
static RefId first_maximum(Node node, RefId x, RefId maxima, int axis, double before, RefId found) {
    Builder *builder = node.builder;
    if (axis >= shape_of(builder, maxima).rank) {
        return build_select(builder, build_binary(builder, REF_EQUAL, x, maxima),
                            build_constant(builder, before), found);
    }
    int64_t window = whole_fraction(node, API_ATTR_RESAMPLE_WINDOW_DIMS, axis);
    for (int64_t tap = window - 1; tap >= 0 && !builder->failed; tap--) {
        found = first_maximum(node, tap_of(node, x, axis, tap, -INFINITY), maxima, axis + 1,
                              before * (double)window + (double)tap, found);
    }
    return found;
}

static void output_positions(Node node, RefId x, RefId maxima) {
    enum { MOST_POSITIONS = 128 };
    double positions = 1;
    for (int d = 2; d < shape_of(node.builder, maxima).rank; d++) {
        positions *= (double)whole_fraction(node, API_ATTR_RESAMPLE_WINDOW_DIMS, d);
    }
    if (positions > MOST_POSITIONS) {
        builder_note_unchecked(node.builder,
                               "the indexes of the maxima are not compared in so large a window");
        return;
    }
    node_output(node, OF(RESAMPLE_FWD_IDXDESC),
                first_maximum(node, x, maxima, 2, 0, build_constant(node.builder, NAN)));
}

static bool is_average(int64_t mode) {
    return mode == API_RESAMPLE_AVGPOOL_INCLUDE_PADDING ||
           mode == API_RESAMPLE_AVGPOOL_EXCLUDE_PADDING;
}

static const char NO_INTERPOLATION[] = "there is no reference for resampling by interpolation";
static const char NO_BETA[] = "there is no reference for resampling that adds to its output";

void lower_resample(Node node) {
    Builder *builder = node.builder;
    int64_t mode = node_integer(node, API_ATTR_RESAMPLE_MODE);
    int64_t padding = node_integer(node, API_ATTR_RESAMPLE_PADDING_MODE);
    node_computes_in(node, API_ATTR_RESAMPLE_COMP_TYPE);
    RefId x = node_input(node, OF(RESAMPLE_FWD_XDESC));
    RefId y = 0;
    if (mode == API_RESAMPLE_MAXPOOL) {
        y = window_maxima(node, x);
        if (node_tensor(node, OF(RESAMPLE_FWD_IDXDESC)) != NULL) {
            output_positions(node, x, y);
        }
    } else if (is_average(mode)) {
        y = combine_windows(node, REF_ADD, x, padding == API_ZERO_PAD ? 0 : NAN);
        y = build_binary(builder, REF_DIV, y, window_counts(node, shape_of(builder, x)));
    } else {
        builder_fail(builder, NO_INTERPOLATION);
    }
    if (node_real(node, OF(RESAMPLE_FWD_BETA), 0) != 0) {
        builder_fail(builder, NO_BETA);
    }
    node_output(node, OF(RESAMPLE_FWD_YDESC),
                build_scaled(builder, y, node_real(node, OF(RESAMPLE_FWD_ALPHA), 1)));
}

// Whether a backward operation finds the maxima by comparing x with y, for want of their indexes.
static bool compares_with_maxima(Node node) {
    return node_integer(node, API_ATTR_RESAMPLE_MODE) == API_RESAMPLE_MAXPOOL &&
           node_tensor(node, OF(RESAMPLE_BWD_IDXDESC)) == NULL &&
           node_tensor(node, OF(RESAMPLE_BWD_XDESC)) != NULL &&
           node_tensor(node, OF(RESAMPLE_BWD_YDESC)) != NULL;
}

static Window backward_window(Node node) {
    Window window = window_start(node.builder, node_shape(node, OF(RESAMPLE_BWD_DXDESC)),
                                 windows_shape(node), node_type(node, OF(RESAMPLE_BWD_DXDESC)), 0);
    for (int d = 2; d < window.input.rank && !node.builder->failed; d++) {
        window_set_axis(&window, d, whole_fraction(node, API_ATTR_RESAMPLE_WINDOW_DIMS, d),
                        whole_fraction(node, API_ATTR_RESAMPLE_PRE_PADDINGS, d),
                        whole_fraction(node, API_ATTR_RESAMPLE_STRIDES, d));
    }
    return window;
}

// An input of a backward operation. Fails unless it is there and has this shape.
static RefId shaped_input(Node node, int attribute, RefShape shape) {
    if (!shapes_equal(node_shape(node, attribute), shape)) {
        builder_fail(node.builder, "the shapes of its tensors do not fit together");
    }
    return node_input(node, attribute);
}

void lower_resample_backward(Node node) {
    Builder *builder = node.builder;
    int64_t mode = node_integer(node, API_ATTR_RESAMPLE_MODE);
    if (!is_average(mode) && mode != API_RESAMPLE_MAXPOOL) {
        builder_fail(builder, NO_INTERPOLATION);
    }
    if (node_real(node, OF(RESAMPLE_BWD_BETA), 0) != 0) {
        builder_fail(builder, NO_BETA);
    }
    node_computes_in(node, API_ATTR_RESAMPLE_COMP_TYPE);
    Window window = backward_window(node);
    RefId dy = node_input(node, OF(RESAMPLE_BWD_DYDESC));
    RefId dx = 0;
    if (is_average(mode)) {
        RefId counts = window_counts(node, window.input);
        dx = window_spread(&window, build_binary(builder, REF_DIV, dy, counts), 0);
    } else if (compares_with_maxima(node)) {
        window.x = shaped_input(node, OF(RESAMPLE_BWD_XDESC), window.input);
        RefId y = shaped_input(node, OF(RESAMPLE_BWD_YDESC), window.output);
        dx = window_spread_to_maxima(&window, dy, window_maxima(node, window.x), y);
    } else {
        dx =
            window_spread(&window, dy, shaped_input(node, OF(RESAMPLE_BWD_IDXDESC), window.output));
    }
    node_output(node, OF(RESAMPLE_BWD_DXDESC),
                build_scaled(builder, dx, node_real(node, OF(RESAMPLE_BWD_ALPHA), 1)));
}

void restore_resample_result(Node node) {
    const GraphTensor *y = node_tensor(node, OF(RESAMPLE_BWD_YDESC));
    if (compares_with_maxima(node) && tensor_is_in_buffer(y)) {
        Builder *builder = node.builder;
        RefId x = node.value_of(builder, node_tensor(node, OF(RESAMPLE_BWD_XDESC))->uid);
        builder->compute_type = REF_EXACT;
        build_output(builder, tensor_in_buffer(builder, y), window_maxima(node, x));
    }
}
