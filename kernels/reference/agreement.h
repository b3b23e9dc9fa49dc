// 0 where two inputs agree within their bounds, and undefined elsewhere. A backward call's
// reference adds this to its gradient, because cuDNN promises nothing if y is not the forward
// result of x.
#pragma once

#include "kernels/reference/step.h"

REF_FUNCTION double ref_agreement_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    ref_demand_same(step, needed, 0);
    ref_demand_same(step, needed, 1);
    return 1;
}

REF_FUNCTION RefNumber ref_agreement_element(const RefStep *step, const int64_t index[REF_RANK]) {
    RefNumber one = ref_read(&step->inputs[0], index);
    RefNumber other = ref_read(&step->inputs[1], index);
    bool agree =
        one.value == other.value || fabs(one.value - other.value) <= one.error + other.error;
    return agree ? ref_number(0, 0) : ref_undefined();
}
