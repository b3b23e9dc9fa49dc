// The sum of the first input over all windows that hold this element. The integers are those of
// window.h. With the optional inputs x and y, a window counts only if its y equals this element's
// x. With the optional positions, it counts only if this element has that position in it.
#pragma once

#include "kernels/reference/window.h"

enum { REF_WINDOW_POSITIONS = 3 }; // an input

// The windows that hold a part of a box.
REF_FUNCTION RefBox ref_windows_over(const RefStep *step, const int64_t *first,
                                     const int64_t *size) {
    RefBox windows = ref_whole(&step->inputs[0].shape);
    for (int d = 0; d < REF_WINDOW_RANK; d++) {
        const int64_t *axis = &step->value.integers[d];
        int64_t start = first[d] + axis[REF_WINDOW_PADDING];
        int64_t stride = axis[REF_WINDOW_STRIDE];
        ref_narrow(&windows, d, ref_max(start - axis[REF_WINDOW_SIZE] + stride, 0) / stride,
                   (start + (size != NULL ? size[d] - 1 : 0)) / stride);
    }
    return windows;
}

REF_FUNCTION double ref_window_gradient_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    needed[0] = needed[2] = needed[REF_WINDOW_POSITIONS] =
        ref_windows_over(step, step->box.first, step->box.size);
    ref_demand_same(step, needed, 1);
    double terms = 16;
    for (int d = 0; d < REF_WINDOW_RANK; d++) {
        const int64_t *axis = &step->value.integers[d];
        terms *= ceil((double)axis[REF_WINDOW_SIZE] / (double)axis[REF_WINDOW_STRIDE]);
    }
    return terms;
}

REF_FUNCTION bool ref_window_counts(const RefStep *step, const int64_t window[REF_RANK],
                                    const int64_t index[REF_RANK]) {
    if (!ref_has_input(step, REF_WINDOW_POSITIONS)) {
        return !ref_has_input(step, 1) ||
               ref_read(&step->inputs[1], index).value == ref_read(&step->inputs[2], window).value;
    }
    double position = 0;
    for (int d = 0; d < REF_WINDOW_RANK; d++) {
        const int64_t *axis = &step->value.integers[d];
        position =
            position * (double)axis[REF_WINDOW_SIZE] +
            (double)(index[d] + axis[REF_WINDOW_PADDING] - window[d] * axis[REF_WINDOW_STRIDE]);
    }
    return ref_read(&step->inputs[REF_WINDOW_POSITIONS], window).value == position;
}

REF_FUNCTION RefNumber ref_window_gradient_element(const RefStep *step,
                                                   const int64_t index[REF_RANK]) {
    RefBox windows = ref_windows_over(step, index, NULL);
    RefNumber total = ref_number(0, 0);
    if (ref_volume(&windows) == 0) {
        return total;
    }
    double size = 0;
    double terms = 0;
    int64_t at[REF_RANK];
    ref_copy_index(at, windows.first);
    do {
        RefNumber dy = ref_read(&step->inputs[0], at);
        if (isnan(dy.value) || ref_window_counts(step, at, index)) {
            total = ref_plus(total, dy);
            size += fabs(dy.value) + dy.error;
            terms++;
        }
    } while (ref_advance(&windows, at));
    total.error += ref_window_rounding(step, terms, size);
    return total;
}
