#include "replay/reference/pooling.h"

#include "kernels/reference/window.h"
#include "replay/reference/arguments.h"
#include "replay/reference/settings.h"
#include "replay/reference/steps.h"
#include "replay/reference/windows.h"

static Window start_window(Builder *builder, const char *x_name, const char *y_name) {
    RefTensor x = argument_tensor(builder, x_name);
    compute_as_for(builder, x);
    RefShape output = argument_tensor(builder, y_name).shape;
    return window_start(builder, x.shape, output, x.type, build_input(builder, x));
}

static int64_t pooling_mode(const Builder *builder) {
    return setting_integer(builder, "poolingDesc.mode", -1);
}

static bool takes_maximum(const Builder *builder) {
    return pooling_mode(builder) == API_POOLING_MAX ||
           pooling_mode(builder) == API_POOLING_MAX_DETERMINISTIC;
}

static Window pooling_window(Builder *builder, const char *x_name, const char *y_name) {
    Window window = start_window(builder, x_name, y_name);
    if (setting_integer(builder, "poolingDesc.nbDims", 0) != window.input.rank - 2) {
        builder_fail(builder, "its window does not have the rank of its tensors");
    }
    for (int d = 2; d < window.input.rank && !builder->failed; d++) {
        window_set_axis(&window, d, setting_item(builder, "poolingDesc.windowDimA", d - 2),
                        setting_item(builder, "poolingDesc.paddingA", d - 2),
                        setting_item(builder, "poolingDesc.strideA", d - 2));
    }
    return window;
}

// What an average divides by. If it includes the padding, a window that reaches past it is
// undefined.
static RefId window_counts(const Window *window) {
    Builder *builder = window->builder;
    bool includes = pooling_mode(builder) == API_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
    Window counted = *window;
    double size = 1;
    for (int d = 0; d < REF_WINDOW_RANK; d++) {
        int64_t *axis = &counted.step.integers[d];
        size *= (double)axis[REF_WINDOW_SIZE];
        if (d < 2) {
            counted.input.dims[d] = counted.output.dims[d] = 1;
        } else if (includes) {
            counted.input.dims[d] += 2 * axis[REF_WINDOW_PADDING];
            axis[REF_WINDOW_PADDING] = 0;
        }
    }
    RefId one = build_constant(builder, 1);
    RefId count =
        window_combine(&counted, REF_EQUAL, build_broadcast(builder, one, counted.input), one);
    if (!includes) {
        return count;
    }
    RefId is_whole = build_binary(builder, REF_EQUAL, count, build_constant(builder, size));
    return build_select(builder, is_whole, count, build_constant(builder, NAN));
}

static RefId pooled(const Window *window) {
    return takes_maximum(window->builder)
               ? window_combine(window, REF_MAX, window->x, 0)
               : build_binary(window->builder, REF_DIV,
                              window_combine(window, REF_ADD, window->x, 0), window_counts(window));
}

void lower_pooling_forward(Builder *builder) {
    Window window = pooling_window(builder, "srcData", "destData");
    build_blended_output(builder, "destData", pooled(&window), "alpha", "beta");
}

void restore_pooling_result(Builder *builder) {
    if (takes_maximum(builder)) {
        Window window = pooling_window(builder, "xData", "yData");
        build_output(builder, argument_tensor(builder, "yData"), pooled(&window));
    }
}

void lower_pooling_backward(Builder *builder) {
    Window window = pooling_window(builder, takes_maximum(builder) ? "xData" : "dxData", "dyData");
    RefId dy = build_argument(builder, "dyData");
    RefId dx = 0;
    if (takes_maximum(builder)) {
        RefId maxima = pooled(&window);
        dx = window_spread_to_maxima(&window, dy, maxima, build_argument(builder, "yData"));
    } else {
        dx = window_spread(&window, build_binary(builder, REF_DIV, dy, window_counts(&window)), 0);
    }
    build_blended_output(builder, "dxData", dx, "alpha", "beta");
}

typedef struct {
    Window window;
    int64_t size;
    double alpha, beta; // alpha is divided by the size
    RefId base, factor, y;
} Lrn;

// cuDNN may slide the sum along the channels, and then every channel adds to its rounding error.
static RefId as_sliding_sum(const Window *window, RefId sum, RefId terms) {
    Builder *builder = window->builder;
    RefShape shape = window->input;
    shape.dims[1] = 1;
    RefId size = build_reduce(builder, REF_ADD, build_unary(builder, REF_ABS, terms), shape);
    return build_binary(builder, REF_WIDEN, sum,
                        build_scaled(builder, size, 8 * ref_format(builder->compute_type).epsilon));
}

static Lrn normalise_locally(Builder *builder) {
    Lrn lrn = {start_window(builder, "x", "y"), .size = setting_integer(builder, "normDesc.n", 0)};
    if (!shapes_equal(lrn.window.input, lrn.window.output)) {
        builder_fail(builder, "the shapes of its tensors do not fit together");
    }
    window_set_axis(&lrn.window, 1, lrn.size, (lrn.size - 1) / 2, 1);
    lrn.alpha = setting_real(builder, "normDesc.alpha") / (double)ref_max(lrn.size, 1);
    lrn.beta = setting_real(builder, "normDesc.beta");
    RefId squares = build_unary(builder, REF_SQUARE, lrn.window.x);
    RefId sum =
        as_sliding_sum(&lrn.window, window_combine(&lrn.window, REF_ADD, squares, 0), squares);
    lrn.base = build_binary(
        builder, REF_ADD, build_binary(builder, REF_MUL, sum, build_parameter(builder, lrn.alpha)),
        build_parameter(builder, setting_real(builder, "normDesc.k")));
    lrn.factor = build_binary(builder, REF_POW, lrn.base, build_parameter(builder, -lrn.beta));
    lrn.y = build_binary(builder, REF_MUL, lrn.window.x, lrn.factor);
    return lrn;
}

void lower_lrn_forward(Builder *builder) {
    build_blended_output(builder, "y", normalise_locally(builder).y, "alpha", "beta");
}

void restore_lrn_result(Builder *builder) {
    build_output(builder, argument_tensor(builder, "y"), normalise_locally(builder).y);
}

void lower_lrn_backward(Builder *builder) {
    Lrn lrn = normalise_locally(builder);
    if (lrn.size % 2 == 0) {
        builder_fail(builder,
                     "cuDNN does not say how it centres an even window in the backward pass");
    }
    RefId y = build_rounded(builder, lrn.y, lrn.window.type);
    RefId dy = build_argument(builder, "dy");
    dy = build_binary(builder, REF_ADD, dy,
                      build_agreement(builder, y, build_argument(builder, "y")));
    RefId terms = build_binary(builder, REF_DIV, build_binary(builder, REF_MUL, dy, y), lrn.base);
    RefId sum = as_sliding_sum(&lrn.window, window_spread(&lrn.window, terms, 0), terms);
    RefId through_sum =
        build_binary(builder, REF_MUL, build_binary(builder, REF_MUL, lrn.window.x, sum),
                     build_parameter(builder, 2 * lrn.alpha * lrn.beta));
    RefId dx = build_exponent(builder, build_binary(builder, REF_MUL, dy, lrn.factor), through_sum);
    build_blended_output(builder, "dx", dx, "alpha", "beta");
}
