// Combines the elements of a sliding window of the first input, leaving out its padding. The
// function is REF_ADD, REF_MAX, or REF_EQUAL, which counts the elements that equal the second
// input.
#pragma once

#include "kernels/reference/pointwise.h"

enum { REF_WINDOW_RANK = 5 };
// The integers. The last three have an item for each axis.
enum {
    REF_WINDOW_FUNCTION,
    REF_WINDOW_SUM_TYPE,
    REF_WINDOW_SIZE,
    REF_WINDOW_PADDING = REF_WINDOW_SIZE + REF_WINDOW_RANK,
    REF_WINDOW_STRIDE = REF_WINDOW_PADDING + REF_WINDOW_RANK,
};

// The part of the first input that the windows of a box cover.
REF_FUNCTION RefBox ref_window_cover(const RefStep *step, const int64_t *first,
                                     const int64_t *size) {
    RefBox cover = ref_whole(&step->inputs[0].shape);
    for (int d = 0; d < REF_WINDOW_RANK; d++) {
        const int64_t *axis = &step->value.integers[d];
        int64_t start = first[d] * axis[REF_WINDOW_STRIDE] - axis[REF_WINDOW_PADDING];
        int64_t further = size != NULL ? (size[d] - 1) * axis[REF_WINDOW_STRIDE] : 0;
        ref_narrow(&cover, d, start, start + further + axis[REF_WINDOW_SIZE] - 1);
    }
    return cover;
}

// What rounding adds to the error of a sum whose terms' magnitudes add up to `size`.
REF_FUNCTION double ref_window_rounding(const RefStep *step, double terms, double size) {
    RefFormat format = ref_format((RefType)step->value.integers[REF_WINDOW_SUM_TYPE]);
    return size > format.highest ? INFINITY
           : size > 0            ? terms * (format.epsilon * size + format.least)
                                 : 0;
}

REF_FUNCTION double ref_window_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    needed[0] = ref_window_cover(step, step->box.first, step->box.size);
    ref_demand_same(step, needed, 1);
    double terms = 16;
    for (int d = 0; d < REF_WINDOW_RANK; d++) {
        terms *= (double)step->value.integers[REF_WINDOW_SIZE + d];
    }
    return terms;
}

REF_FUNCTION RefNumber ref_window_element(const RefStep *step, const int64_t index[REF_RANK]) {
    int64_t function = step->value.integers[REF_WINDOW_FUNCTION];
    RefBox window = ref_window_cover(step, index, NULL);
    if (ref_volume(&window) == 0) {
        return ref_undefined();
    }
    double wanted = function == REF_EQUAL ? ref_read(&step->inputs[1], index).value : 0;
    RefNumber total = ref_number(function == REF_MAX ? -INFINITY : 0, 0);
    double size = 0;
    int64_t at[REF_RANK];
    ref_copy_index(at, window.first);
    do {
        RefNumber x = ref_read(&step->inputs[0], at);
        size += fabs(x.value);
        total = function == REF_MAX   ? ref_larger(total, x)
                : function == REF_ADD ? ref_plus(total, x)
                                      : ref_number(total.value + (x.value == wanted), 0);
    } while (ref_advance(&window, at));
    if (function == REF_ADD) {
        total.error += ref_window_rounding(step, (double)ref_volume(&window), size);
    }
    return total;
}
