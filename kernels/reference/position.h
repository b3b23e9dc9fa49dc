// Each element's own index along the axis integers[0].
#pragma once

#include "kernels/reference/step.h"

REF_FUNCTION double ref_position_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    (void)step;
    (void)needed;
    return 1;
}

REF_FUNCTION RefNumber ref_position_element(const RefStep *step, const int64_t index[REF_RANK]) {
    return ref_number((double)index[step->value.integers[0]], 0);
}
