// Looks up elements of the first input. Along the axis integers[i], the index comes from input
// i + 1, which is broadcast to the value's shape. Along other axes it is the value's own index.
// Where an index is out of range, the value is reals[0].
#pragma once

#include "kernels/reference/step.h"

REF_FUNCTION double ref_gather_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    RefBox whole = needed[0];
    ref_demand_same(step, needed, 0);
    for (int i = 1; i < REF_INPUTS && ref_has_input(step, i); i++) {
        int64_t axis = step->value.integers[i - 1];
        needed[0].first[axis] = 0;
        needed[0].size[axis] = whole.size[axis];
        ref_demand_same(step, needed, i);
    }
    return 1;
}

REF_FUNCTION RefNumber ref_gather_element(const RefStep *step, const int64_t index[REF_RANK]) {
    int64_t at[REF_RANK];
    ref_copy_index(at, index);
    for (int i = 1; i < REF_INPUTS && ref_has_input(step, i); i++) {
        int64_t axis = step->value.integers[i - 1];
        double place = ref_read(&step->inputs[i], index).value;
        if (!(place >= 0 && place < (double)step->inputs[0].shape.dims[axis])) {
            return ref_number(step->value.reals[0], 0);
        }
        at[axis] = (int64_t)place;
    }
    return ref_read(&step->inputs[0], at);
}
