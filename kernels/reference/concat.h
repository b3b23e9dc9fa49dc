// The inputs one after another along the axis integers[0].
#pragma once

#include "kernels/reference/step.h"

REF_FUNCTION double ref_concat_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    int axis = (int)step->value.integers[0];
    int64_t start = 0;
    for (int i = 0; i < REF_INPUTS && ref_has_input(step, i); i++) {
        for (int d = 0; d < REF_RANK; d++) {
            int64_t shift = d == axis ? start : 0;
            ref_narrow(&needed[i], d, step->box.first[d] - shift, ref_last(&step->box, d) - shift);
        }
        start += step->inputs[i].shape.dims[axis];
    }
    return 1;
}

REF_FUNCTION RefNumber ref_concat_element(const RefStep *step, const int64_t index[REF_RANK]) {
    int64_t axis = step->value.integers[0];
    int64_t at[REF_RANK];
    ref_copy_index(at, index);
    int input = 0;
    while (at[axis] >= step->inputs[input].shape.dims[axis]) {
        at[axis] -= step->inputs[input++].shape.dims[axis];
    }
    return ref_read(&step->inputs[input], at);
}
