// Picks elements of the input along each axis, and may reorder the axes. Index i of the value's
// axis d stands for index FIRST[d] + i * STEP[d] of the input's axis AXIS[d]. Where that lies
// outside the input, the value is reals[0]. So this also transposes, reverses and pads.
#pragma once

#include "kernels/reference/step.h"

enum { REF_SLICE_AXIS = 0, REF_SLICE_FIRST = REF_RANK, REF_SLICE_STEP = 2 * REF_RANK };

REF_FUNCTION int64_t ref_slice_source(const RefStep *step, int axis, int64_t i) {
    const int64_t *integers = step->value.integers;
    return integers[REF_SLICE_FIRST + axis] + i * integers[REF_SLICE_STEP + axis];
}

REF_FUNCTION double ref_slice_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    for (int d = 0; d < REF_RANK; d++) {
        int64_t one = ref_slice_source(step, d, step->box.first[d]);
        int64_t other = ref_slice_source(step, d, ref_last(&step->box, d));
        ref_narrow(&needed[0], (int)step->value.integers[REF_SLICE_AXIS + d], ref_min(one, other),
                   ref_max(one, other));
    }
    return 1;
}

REF_FUNCTION RefNumber ref_slice_element(const RefStep *step, const int64_t index[REF_RANK]) {
    const RefView *input = &step->inputs[0];
    int64_t offset = input->origin;
    for (int d = 0; d < REF_RANK; d++) {
        int64_t axis = step->value.integers[REF_SLICE_AXIS + d];
        int64_t i = ref_slice_source(step, d, index[d]);
        if (i < 0 || i >= input->shape.dims[axis]) {
            return ref_number(step->value.reals[0], 0);
        }
        offset += i * input->strides[axis];
    }
    return ref_load(input, offset);
}
