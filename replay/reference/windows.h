// The steps that slide a window over a tensor, for legacy calls and graphs alike.
#pragma once

#include "replay/reference/steps.h"

typedef struct {
    Builder *builder;
    RefValue step; // has the integers of the window
    RefShape input, output;
    RefType type; // of the input and its gradient
    RefId x;      // the input; 0 in a backward call that does not read it
} Window;

// A window of one element. Fails if the two shapes do not fit together.
Window window_start(Builder *builder, RefShape input, RefShape output, RefType type, RefId x);
void window_set_axis(Window *window, int axis, int64_t size, int64_t padding, int64_t stride);

// See kernels/reference/window.h. `wanted` is only for REF_EQUAL.
RefId window_combine(const Window *window, RefFunction function, RefId x, RefId wanted);
// Gives each window's dy to all its elements, or with `positions` to the one at that position.
RefId window_spread(const Window *window, RefId dy, RefId positions);
// Gives each window's dy to its largest element. It is undefined where the call's y is not
// `maxima`.
RefId window_spread_to_maxima(const Window *window, RefId dy, RefId maxima, RefId y);
