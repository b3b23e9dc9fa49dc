// A matrix product inside a recurrent network. The inputs are a (S, D, M, at least K), b (1, D, K,
// N) and an optional addend, whose index along the first axis is ADDEND_STEP more than the value's.
//
// A worst-case bound would grow by a large factor at each time step. So the operands' errors are
// added like independent ones, unless adding them with the signs of the other operand gives more.
// docs/checks.md explains the bound.
#pragma once

#include "kernels/reference/step.h"

enum { REF_RNN_OPERAND_TYPE, REF_RNN_SUM_TYPE, REF_RNN_ADDEND_STEP };

REF_FUNCTION double ref_rnn_product_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    int64_t shift = step->value.integers[REF_RNN_ADDEND_STEP];
    for (int d = 0; d < 4; d++) {
        if (d < 3) {
            ref_demand_axis(step, needed, 0, d);
        }
        if (d != 2) {
            ref_demand_axis(step, needed, 1, d);
        }
        if (d > 0) {
            ref_demand_axis(step, needed, 2, d);
        }
    }
    if (step->inputs[2].shape.dims[0] > 1) {
        ref_narrow(&needed[2], 0, step->box.first[0] + shift, ref_last(&step->box, 0) + shift);
    }
    // Its terms are not tiled, so each takes as long as several terms of a matmul.
    return 8 * (double)step->inputs[1].shape.dims[2];
}

REF_FUNCTION RefNumber ref_rnn_product_element(const RefStep *step, const int64_t index[REF_RANK]) {
    const RefView *a = &step->inputs[0];
    const RefView *b = &step->inputs[1];
    int64_t a_start =
        a->origin + index[0] * a->strides[0] + index[1] * a->strides[1] + index[2] * a->strides[2];
    int64_t b_start = b->origin + index[1] * b->strides[1] + index[3] * b->strides[3];
    int64_t terms = b->shape.dims[2];
    double sum = 0;
    double squares = 0;
    double error_squares = 0;
    double signed_a = 0;
    double signed_b = 0;
    for (int64_t k = 0; k < terms; k++) {
        RefNumber x = ref_load(a, a_start + k * a->strides[3]);
        RefNumber y = ref_load(b, b_start + k * b->strides[2]);
        double term = x.value * y.value;
        double error = x.error * (fabs(y.value) + y.error) + fabs(x.value) * y.error;
        sum += term;
        squares += term * term;
        error_squares += error * error;
        signed_a += x.error * y.value;
        signed_b += x.value * y.error;
    }
    double operand = ref_format((RefType)step->value.integers[REF_RNN_OPERAND_TYPE]).epsilon;
    double adding = 2 * sqrt((double)terms) *
                    ref_format((RefType)step->value.integers[REF_RNN_SUM_TYPE]).epsilon;
    double carried = isfinite(error_squares)
                         ? fmax(sqrt(error_squares), fabs(signed_a) + fabs(signed_b))
                         : INFINITY;
    RefNumber result = ref_number(sum, carried + (4 * operand + adding) * sqrt(squares) +
                                           (2 * operand + adding) * fabs(sum));
    if (!ref_has_input(step, 2)) {
        return result;
    }
    int64_t at[REF_RANK];
    ref_copy_index(at, index);
    at[0] += step->value.integers[REF_RNN_ADDEND_STEP];
    RefNumber addend = ref_read(&step->inputs[2], at);
    addend.error += (2 * operand + adding) * fabs(addend.value);
    return ref_plus(result, addend);
}
