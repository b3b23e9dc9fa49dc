// The input's elements in another shape. In both shapes the last axis runs fastest.
#pragma once

#include "kernels/reference/step.h"

// The axes of the two shapes fall into runs that hold equally many elements. Within a run, the box
// covers a range of positions, and the input's part is the smallest box around that range.
REF_FUNCTION double ref_reshape_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    const int64_t *from = step->inputs[0].shape.dims;
    const int64_t *to = step->value.shape.dims;
    for (int in = 0, out = 0; in < REF_RANK;) {
        int run = in;
        int64_t count = from[in++];
        int64_t covered = 1;
        int64_t first = 0;
        int64_t last = 0;
        while (covered != count) {
            if (covered > count) {
                count *= from[in++];
                continue;
            }
            first = first * to[out] + step->box.first[out];
            last = last * to[out] + ref_last(&step->box, out);
            covered *= to[out++];
        }
        for (; run < in; run++) {
            count /= from[run];
            ref_narrow(&needed[0], run, first / count, last / count);
            if (first / count != last / count) {
                break;
            }
            first %= count;
            last %= count;
        }
    }
    return 1;
}

REF_FUNCTION RefNumber ref_reshape_element(const RefStep *step, const int64_t index[REF_RANK]) {
    int64_t position = 0;
    for (int d = 0; d < REF_RANK; d++) {
        position = position * step->value.shape.dims[d] + index[d];
    }
    RefBox whole = ref_whole(&step->inputs[0].shape);
    int64_t at[REF_RANK];
    ref_index_in(&whole, position, at);
    return ref_read(&step->inputs[0], at);
}
