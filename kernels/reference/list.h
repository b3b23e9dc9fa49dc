// A short array that a call passes on the host. It runs along the axis integers[0], and its items
// are the integers after that.
#pragma once

#include "kernels/reference/step.h"

REF_FUNCTION double ref_list_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    (void)step;
    (void)needed;
    return 1;
}

REF_FUNCTION RefNumber ref_list_element(const RefStep *step, const int64_t index[REF_RANK]) {
    const int64_t *integers = step->value.integers;
    return ref_number((double)integers[1 + index[integers[0]]], 0);
}
