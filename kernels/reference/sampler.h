// Bilinear sampling of x (N, C, H, W) at the points of a grid (N, P, Q, 2) into y (N, C, P, Q), or
// one of its two gradients. The inputs are x, the grid and dy. A point is (column, row), where -1
// and 1 are the centres of the outermost pixels. Outside the image, x is 0.
#pragma once

#include "kernels/reference/out_of_line.h"
#include "kernels/reference/step.h"

// The integers. RESULT says which of the three the value is. TYPE is that of cuDNN's arithmetic.
enum { REF_SAMPLER_RESULT, REF_SAMPLER_TYPE };
enum { REF_SAMPLES, REF_SAMPLED_IMAGE, REF_SAMPLED_GRID }; // y, dx and dgrid

REF_FUNCTION double ref_sampler_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    int64_t result = step->value.integers[REF_SAMPLER_RESULT];
    const int64_t *grid = step->inputs[1].shape.dims;
    for (int i = 0; i < 3; i++) {
        ref_demand_axis(step, needed, i, 0);
    }
    return 64 * (double)(result == REF_SAMPLED_IMAGE  ? grid[1] * grid[2]
                         : result == REF_SAMPLED_GRID ? 4 * step->inputs[0].shape.dims[1]
                                                      : 4);
}

REF_OUT_OF_LINE RefNumber ref_sampler_read(const RefStep *step, int input, int64_t n,
                                           int64_t second, int64_t third, int64_t fourth) {
    const int64_t at[REF_RANK] = {n, second, third, fourth};
    return ref_read(&step->inputs[input], at);
}

// A point's column or row, in pixels.
REF_OUT_OF_LINE RefNumber ref_sampler_place(const RefStep *step, int64_t n, int64_t p, int64_t q,
                                            int coordinate) {
    double half = (double)(step->inputs[0].shape.dims[3 - coordinate] - 1) / 2;
    double place = ref_sampler_read(step, 1, n, p, q, coordinate).value;
    double epsilon = ref_format((RefType)step->value.integers[REF_SAMPLER_TYPE]).epsilon;
    return ref_number((place + 1) * half, 2 * epsilon * ((fabs(place) + 1) * half + 1));
}

// The weight of a pixel along one axis, or its derivative by the place.
REF_FUNCTION RefNumber ref_sampler_weight(RefNumber place, int64_t pixel, bool derives) {
    double distance = fabs(place.value - (double)pixel);
    if (distance > 1 + place.error) {
        return ref_number(0, 0);
    }
    if (!derives) {
        return ref_number(distance > 1 ? 0 : 1 - distance, place.error);
    }
    bool at_kink = distance <= place.error || distance >= 1 - place.error;
    return at_kink ? ref_number(0, 1) : ref_number(place.value < (double)pixel ? 1 : -1, 0);
}

// The sample of one channel. If `derived` is 0 or 1, it is the derivative by that coordinate.
REF_OUT_OF_LINE RefNumber ref_sample(const RefStep *step, int64_t n, int64_t c, int64_t p,
                                     int64_t q, int64_t derived) {
    RefNumber column = ref_sampler_place(step, n, p, q, 0);
    RefNumber row = ref_sampler_place(step, n, p, q, 1);
    if (!(fabs(column.value) + fabs(row.value) < 0x1p30 && column.error + row.error < 1)) {
        return ref_undefined();
    }
    const int64_t *dims = step->inputs[0].shape.dims;
    int64_t top = (int64_t)floor(row.value) - 1;
    int64_t left = (int64_t)floor(column.value) - 1;
    double epsilon = ref_format((RefType)step->value.integers[REF_SAMPLER_TYPE]).epsilon;
    RefNumber sum = ref_number(0, 0);
    for (int64_t h = ref_max(top, 0); h < ref_min(top + 4, dims[2]); h++) {
        for (int64_t w = ref_max(left, 0); w < ref_min(left + 4, dims[3]); w++) {
            RefNumber weight = ref_times(ref_sampler_weight(row, h, derived == 1),
                                         ref_sampler_weight(column, w, derived == 0));
            RefNumber term = ref_times(weight, ref_sampler_read(step, 0, n, c, h, w));
            term.error += 4 * epsilon * fabs(term.value);
            sum = ref_plus(sum, term);
        }
    }
    return sum;
}

REF_FUNCTION RefNumber ref_sampler_element(const RefStep *step, const int64_t index[REF_RANK]) {
    int64_t result = step->value.integers[REF_SAMPLER_RESULT];
    int64_t n = index[0];
    if (result == REF_SAMPLES) {
        return ref_sample(step, n, index[1], index[2], index[3], -1);
    }
    const int64_t *dy = step->inputs[2].shape.dims;
    RefNumber sum = ref_number(0, 0);
    double size = 0;
    double terms = 0;
    for (int64_t i = 0; i < (result == REF_SAMPLED_GRID ? dy[1] : dy[2] * dy[3]); i++) {
        RefNumber term;
        if (result == REF_SAMPLED_GRID) {
            double half = (double)(step->inputs[0].shape.dims[3 - index[3]] - 1) / 2;
            term = ref_times(ref_sample(step, n, i, index[1], index[2], index[3]),
                             ref_sampler_read(step, 2, n, i, index[1], index[2]));
            term = ref_times(term, ref_number(half, 0));
        } else {
            int64_t p = i / dy[3];
            int64_t q = i % dy[3];
            term =
                ref_times(ref_sampler_weight(ref_sampler_place(step, n, p, q, 1), index[2], false),
                          ref_sampler_weight(ref_sampler_place(step, n, p, q, 0), index[3], false));
            term = ref_times(term, ref_sampler_read(step, 2, n, index[1], p, q));
        }
        sum = ref_plus(sum, term);
        size += fabs(term.value);
        terms += term.value != 0;
    }
    RefFormat format = ref_format((RefType)step->value.integers[REF_SAMPLER_TYPE]);
    sum.error +=
        size > format.highest ? INFINITY : (terms + 4) * (format.epsilon * size + format.least);
    return sum;
}
