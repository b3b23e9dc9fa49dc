// What an operation works with. The file of an operation NAME defines two functions:
//
//   double ref_NAME_demand(const RefStep *step, RefBox needed[REF_INPUTS])
// narrows `needed` to the parts of the inputs that step->box depends on. Each starts as the whole
// input. It gives the number of terms that one element takes. It may read the inputs' shapes, but
// not their elements.
//
//   RefNumber ref_NAME_element(const RefStep *step, const int64_t index[REF_RANK])
// computes one element with ref_read, and may read only what it demanded. The evaluator then allows
// for the rounding to the value's type.
#pragma once

#include "kernels/reference/elements.h"

// The indexes from first[d] up to first[d] + size[d] - 1 along each axis.
typedef struct {
    int64_t first[REF_RANK], size[REF_RANK];
} RefBox;

typedef struct {
    RefValue value;
    RefBox box; // the part of the value to compute
    RefView inputs[REF_INPUTS];
    bool may_transform, keeps_sums_wide; // as in the program
} RefStep;

REF_FUNCTION int64_t ref_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

REF_FUNCTION int64_t ref_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

REF_FUNCTION RefBox ref_whole(const RefShape *shape) {
    RefBox box;
    for (int d = 0; d < REF_RANK; d++) {
        box.first[d] = 0;
        box.size[d] = d < shape->rank ? shape->dims[d] : 1;
    }
    return box;
}

REF_FUNCTION int64_t ref_volume(const RefBox *box) {
    int64_t volume = 1;
    for (int d = 0; d < REF_RANK; d++) {
        volume *= box->size[d];
    }
    return volume;
}

REF_FUNCTION int64_t ref_last(const RefBox *box, int axis) {
    return box->first[axis] + box->size[axis] - 1;
}

// Narrows one axis of a box to the indexes from `first` to `last`. The box may become empty.
REF_FUNCTION void ref_narrow(RefBox *box, int axis, int64_t first, int64_t last) {
    last = ref_min(last, ref_last(box, axis));
    box->first[axis] = ref_max(first, box->first[axis]);
    box->size[axis] = ref_max(0, last - box->first[axis] + 1);
}

// Narrows one axis of an input to that of the step's box, unless the input is broadcast along it.
REF_FUNCTION void ref_demand_axis(const RefStep *step, RefBox needed[REF_INPUTS], int input,
                                  int axis) {
    if (step->inputs[input].shape.dims[axis] > 1) {
        ref_narrow(&needed[input], axis, step->box.first[axis], ref_last(&step->box, axis));
    }
}

// The same along all axes.
REF_FUNCTION void ref_demand_same(const RefStep *step, RefBox needed[REF_INPUTS], int input) {
    for (int d = 0; d < REF_RANK; d++) {
        ref_demand_axis(step, needed, input, d);
    }
}

REF_FUNCTION bool ref_has_input(const RefStep *step, int input) {
    return step->value.inputs[input] != 0;
}

// The index of a box's element number `n`. The last axis runs fastest.
REF_FUNCTION void ref_index_in(const RefBox *box, int64_t n, int64_t index[REF_RANK]) {
    for (int d = REF_RANK - 1; d >= 0; d--) {
        int64_t size = box->size[d];
        // A GPU divides 32-bit numbers several times faster.
        int64_t rest = size == 1               ? n
                       : (n | size) >> 32 == 0 ? (int64_t)((uint32_t)n / (uint32_t)size)
                                               : n / size;
        index[d] = box->first[d] + n - rest * size;
        n = rest;
    }
}

// Moves to the next index of a box. After the last, it gives false and is back at the first.
REF_FUNCTION bool ref_advance(const RefBox *box, int64_t index[REF_RANK]) {
    for (int d = REF_RANK - 1; d >= 0; d--) {
        if (++index[d] < box->first[d] + box->size[d]) {
            return true;
        }
        index[d] = box->first[d];
    }
    return false;
}

REF_FUNCTION void ref_copy_index(int64_t copy[REF_RANK], const int64_t index[REF_RANK]) {
    for (int d = 0; d < REF_RANK; d++) {
        copy[d] = index[d];
    }
}
