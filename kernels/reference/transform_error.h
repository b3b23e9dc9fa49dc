// A convolution's result, with the error that a Winograd or FFT engine adds. Those engines mix the
// elements of a tile or of a whole image, so their error follows the largest operands.
//
// The inputs are the result and the largest magnitudes of the two operands. reals[0] scales the
// product of those magnitudes, and reals[1] the result's own.
#pragma once

#include "kernels/reference/step.h"

REF_FUNCTION double ref_transform_error_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    ref_demand_same(step, needed, 0);
    if (!step->may_transform) {
        needed[1].size[0] = needed[2].size[0] = 0;
    }
    return 1;
}

REF_FUNCTION RefNumber ref_transform_error_element(const RefStep *step,
                                                   const int64_t index[REF_RANK]) {
    RefNumber x = ref_read(&step->inputs[0], index);
    if (!step->may_transform) {
        return x;
    }
    double largest =
        ref_read(&step->inputs[1], index).value * ref_read(&step->inputs[2], index).value;
    return isnan(largest) ? ref_undefined()
                          : ref_number(x.value, x.error + step->value.reals[0] * largest +
                                                    step->value.reals[1] * fabs(x.value));
}
