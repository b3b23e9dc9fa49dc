// Combines each block of the input into one element. A long reduction is a chain of these steps, so
// that no single element takes long or needs much of its input.
#pragma once

#include "kernels/reference/pointwise.h"

// The integers. The function is REF_ADD, REF_MUL, REF_MAX or REF_MIN. TERMS is the length of the
// whole reduction in the chain's first step, which allows for all roundings, and 0 in later steps.
enum { REF_REDUCE_FUNCTION, REF_REDUCE_COMPUTE_TYPE, REF_REDUCE_TERMS, REF_REDUCE_BLOCK };

REF_FUNCTION double ref_reduce_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    double terms = 1;
    for (int d = 0; d < REF_RANK; d++) {
        int64_t block = step->value.integers[REF_REDUCE_BLOCK + d];
        ref_narrow(&needed[0], d, step->box.first[d] * block,
                   (ref_last(&step->box, d) + 1) * block - 1);
        terms *= (double)block;
    }
    // A term of a reduction takes about as long as this many terms of a product.
    return 16 * terms;
}

REF_FUNCTION RefNumber ref_reduce_element(const RefStep *step, const int64_t index[REF_RANK]) {
    const int64_t *integers = step->value.integers;
    RefFunction function = (RefFunction)integers[REF_REDUCE_FUNCTION];
    RefBox block;
    for (int d = 0; d < REF_RANK; d++) {
        block.first[d] = index[d] * integers[REF_REDUCE_BLOCK + d];
        block.size[d] =
            ref_min(integers[REF_REDUCE_BLOCK + d], step->inputs[0].shape.dims[d] - block.first[d]);
    }
    int64_t at[REF_RANK];
    ref_copy_index(at, block.first);
    RefNumber total = ref_read(&step->inputs[0], at);
    double size = fabs(total.value);
    while (ref_advance(&block, at)) {
        RefNumber x = ref_read(&step->inputs[0], at);
        size += fabs(x.value);
        total = function == REF_ADD   ? ref_plus(total, x)
                : function == REF_MUL ? ref_times(total, x)
                : function == REF_MAX ? ref_larger(total, x)
                                      : ref_negated(ref_larger(ref_negated(total), ref_negated(x)));
    }
    RefFormat format = ref_format((RefType)integers[REF_REDUCE_COMPUTE_TYPE]);
    double terms = (double)integers[REF_REDUCE_TERMS];
    if (function == REF_ADD && isfinite(total.value)) {
        total.error += size > format.highest
                           ? INFINITY
                           : format.epsilon * (fmin(terms / 2, 64.0) * size +
                                               2 * sqrt(terms) * fabs(total.value));
    } else if (function == REF_MUL && terms > 0) {
        total.error += format.epsilon * (double)ref_volume(&block) * fabs(total.value);
    }
    return total;
}
