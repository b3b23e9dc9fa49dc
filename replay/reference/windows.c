#include "replay/reference/windows.h"

#include "kernels/reference/window_gradient.h"
#include "replay/reference/settings.h"

void window_set_axis(Window *window, int axis, int64_t size, int64_t padding, int64_t stride) {
    if (size < 1 || padding < 0 || stride < 1 ||
        (double)window->output.dims[axis] * (double)stride > 0x1p52) {
        builder_fail(window->builder, "its window is not valid");
    }
    window->step.integers[REF_WINDOW_SIZE + axis] = size;
    window->step.integers[REF_WINDOW_PADDING + axis] = padding;
    window->step.integers[REF_WINDOW_STRIDE + axis] = stride;
}

Window window_start(Builder *builder, RefShape input, RefShape output, RefType type, RefId x) {
    Window window = {builder, .input = input, .output = output, .type = type, .x = x};
    if (input.rank > REF_WINDOW_RANK || output.rank != input.rank ||
        output.dims[0] != input.dims[0] || output.dims[1] != input.dims[1]) {
        builder_fail(builder, "the shapes of its tensors do not fit together");
    }
    for (int d = 0; d < REF_WINDOW_RANK; d++) {
        window_set_axis(&window, d, 1, 0, 1);
    }
    return window;
}

RefId window_combine(const Window *window, RefFunction function, RefId x, RefId wanted) {
    RefValue step = window->step;
    step.operation = REF_WINDOW;
    step.shape = window->output;
    step.inputs[0] = x;
    step.inputs[1] = wanted;
    step.integers[REF_WINDOW_FUNCTION] = function;
    step.integers[REF_WINDOW_SUM_TYPE] = window->builder->compute_type;
    return build_step(window->builder, step);
}

// cuDNN may add up the windows' shares in dx itself.
static RefValue gradient_step(const Window *window, RefId dy) {
    RefValue step = window->step;
    step.operation = REF_WINDOW_GRADIENT;
    step.shape = window->input;
    step.inputs[0] = dy;
    step.integers[REF_WINDOW_SUM_TYPE] = window->type;
    return step;
}

RefId window_spread(const Window *window, RefId dy, RefId positions) {
    RefValue step = gradient_step(window, dy);
    step.inputs[REF_WINDOW_POSITIONS] = positions;
    return build_step(window->builder, step);
}

// Each of several equal maxima may get all of the gradient, or none.
RefId window_spread_to_maxima(const Window *window, RefId dy, RefId maxima, RefId y) {
    Builder *builder = window->builder;
    RefId half = build_scaled(builder, dy, 0.5);
    RefId count = window_combine(window, REF_EQUAL, window->x, maxima);
    RefId is_tied = build_binary(builder, REF_GREATER, count, build_constant(builder, 1));
    dy = build_select(builder, is_tied, build_binary(builder, REF_WIDEN, half, half), dy);
    dy = build_binary(builder, REF_ADD, dy, build_agreement(builder, maxima, y));
    RefValue step = gradient_step(window, dy);
    step.inputs[1] = window->x;
    step.inputs[2] = maxima;
    return build_step(builder, step);
}
