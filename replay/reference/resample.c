#include "replay/reference/resample.h"

#include "kernels/reference/window_gradient.h"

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

void lower_resample(Node node) {
    Builder *builder = node.builder;
    int64_t mode = node_integer(node, API_ATTR_RESAMPLE_MODE);
    int64_t padding = node_integer(node, API_ATTR_RESAMPLE_PADDING_MODE);
    node_computes_in(node, API_ATTR_RESAMPLE_COMP_TYPE);
    RefId x = node_input(node, OF(RESAMPLE_FWD_XDESC));
    RefId count = window_counts(node, shape_of(builder, x));
    RefId y = 0;
    if (mode == API_RESAMPLE_MAXPOOL) {
        y = combine_windows(node, REF_MAX, x, padding == API_ZERO_PAD ? NAN : -INFINITY);
        y = build_select(builder, count, y, build_constant(builder, NAN));
        if (node_tensor(node, OF(RESAMPLE_FWD_IDXDESC)) != NULL) {
            output_positions(node, x, y);
        }
    } else if (mode == API_RESAMPLE_AVGPOOL_INCLUDE_PADDING ||
               mode == API_RESAMPLE_AVGPOOL_EXCLUDE_PADDING) {
        y = combine_windows(node, REF_ADD, x, padding == API_ZERO_PAD ? 0 : NAN);
        y = build_binary(builder, REF_DIV, y, count);
    } else {
        builder_fail(builder, "there is no reference for resampling by interpolation");
    }
    if (node_real(node, OF(RESAMPLE_FWD_BETA), 0) != 0) {
        builder_fail(builder, "there is no reference for resampling that adds to its output");
    }
    node_output(node, OF(RESAMPLE_FWD_YDESC),
                build_scaled(builder, y, node_real(node, OF(RESAMPLE_FWD_ALPHA), 1)));
}

void lower_resample_backward(Node node) {
    Builder *builder = node.builder;
    node_computes_in(node, API_ATTR_RESAMPLE_COMP_TYPE);
    RefId dy = node_input(node, OF(RESAMPLE_BWD_DYDESC));
    RefShape windows = shape_of(builder, dy);
    RefValue spread = {.operation = REF_WINDOW_GRADIENT,
                       .shape = node_shape(node, OF(RESAMPLE_BWD_DXDESC))};
    int64_t mode = node_integer(node, API_ATTR_RESAMPLE_MODE);
    RefId positions = mode == API_RESAMPLE_MAXPOOL ? node_input(node, OF(RESAMPLE_BWD_IDXDESC)) : 0;
    bool is_known = (mode == API_RESAMPLE_AVGPOOL_INCLUDE_PADDING ||
                     mode == API_RESAMPLE_AVGPOOL_EXCLUDE_PADDING ||
                     (positions != 0 && shapes_equal(shape_of(builder, positions), windows))) &&
                    node_real(node, OF(RESAMPLE_BWD_BETA), 0) == 0 &&
                    windows.rank == spread.shape.rank && windows.rank <= REF_WINDOW_RANK;
    for (int d = 0; d < REF_WINDOW_RANK; d++) {
        int64_t *axis = &spread.integers[d];
        bool slides = d >= 2 && d < windows.rank;
        axis[REF_WINDOW_SIZE] = slides ? whole_fraction(node, API_ATTR_RESAMPLE_WINDOW_DIMS, d) : 1;
        axis[REF_WINDOW_PADDING] =
            slides ? whole_fraction(node, API_ATTR_RESAMPLE_PRE_PADDINGS, d) : 0;
        axis[REF_WINDOW_STRIDE] = slides ? whole_fraction(node, API_ATTR_RESAMPLE_STRIDES, d) : 1;
        is_known &= axis[REF_WINDOW_SIZE] > 0 && axis[REF_WINDOW_PADDING] >= 0 &&
                    axis[REF_WINDOW_STRIDE] > 0;
    }
    if (!is_known) {
        builder_fail(builder, "backward resampling has a reference only for an average, or for a "
                              "maximum with its indexes");
    }
    spread.integers[REF_WINDOW_SUM_TYPE] = node_type(node, OF(RESAMPLE_BWD_DXDESC));
    spread.inputs[0] =
        positions != 0 ? dy : build_binary(builder, REF_DIV, dy, window_counts(node, spread.shape));
    spread.inputs[REF_WINDOW_POSITIONS] = positions;
    node_output(node, OF(RESAMPLE_BWD_DXDESC),
                build_scaled(builder, build_step(builder, spread),
                             node_real(node, OF(RESAMPLE_BWD_ALPHA), 1)));
}
