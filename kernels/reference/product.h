// The sums of products that matmul and the convolutions share, and their error bounds.
#pragma once

#include "kernels/reference/step.h"

// The first integers of such an operation are three types: the operands may be truncated to the
// first, the sum is kept in the second, and parts of the sum may be stored in the third.
enum { REF_OPERAND_TYPE, REF_SUM_TYPE, REF_PARTIAL_TYPE, REF_PRODUCT_INTEGERS };

typedef struct {
    double value;
    double size;  // the sum of the terms' magnitudes
    double error; // what the operands' errors add up to
    double peak;  // the largest magnitude that the sum has had so far
    bool has_fractions;
} RefSum;

REF_FUNCTION RefNumber ref_operand(const RefStep *step, int input, int64_t offset) {
    RefType type = (RefType)step->value.integers[REF_OPERAND_TYPE];
    RefNumber x = ref_load(&step->inputs[input], offset);
    // An FP8 operand was rounded when it was made. Any other may be truncated here.
    return type == step->inputs[input].type ? x
                                            : ref_round_within(x, type, type >= REF_E4M3 ? 0.5 : 1);
}

// The cost of one element of a box with this many columns. The columns share the reading of the
// first operand, which costs as much as a whole tile of them. So a box should not get too narrow.
REF_FUNCTION double ref_product_cost(int64_t terms, int64_t columns) {
    return (double)terms * (1 + 32 / (double)columns);
}

REF_FUNCTION void ref_sum_add(RefSum *sum, RefNumber a, RefNumber b) {
    sum->value += a.value * b.value;
    sum->size += fabs(a.value * b.value);
    sum->error += a.error * (fabs(b.value) + b.error) + fabs(a.value) * b.error;
    sum->peak = fabs(sum->value) > sum->peak ? fabs(sum->value) : sum->peak;
    sum->has_fractions = sum->has_fractions || !ref_is_whole(a) || !ref_is_whole(b);
}

// Appends the terms of `next`.
REF_FUNCTION void ref_sum_join(RefSum *sum, const RefSum *next) {
    sum->peak = fmax(sum->peak, fabs(sum->value) + next->peak);
    sum->value += next->value;
    sum->size += next->size;
    sum->error += next->error;
    sum->has_fractions = sum->has_fractions || next->has_fractions;
}

// docs/checks.md explains each part of the bound.
REF_FUNCTION RefNumber ref_sum_result(const RefStep *step, const RefSum *sum, int64_t terms) {
    RefType type = (RefType)step->value.integers[REF_SUM_TYPE];
    RefFormat kept = ref_format(type);
    RefFormat stored = ref_format((RefType)step->value.integers[REF_PARTIAL_TYPE]);
    if (sum->size == 0 || type >= REF_INT64) {
        return ref_number(sum->value, sum->size > kept.highest ? INFINITY : sum->error);
    }
    double count = (double)terms;
    // How large a part of the sum gets, also if the terms are added in another order.
    double part = fmin(sum->size, fmax(sum->peak, 2 * sum->size / sqrt(count)));
    double reach = fmin(sum->size, 4 * part);
    double error = sum->error;
    if (sum->has_fractions || sum->size * kept.epsilon > 1) {
        // Tensor Cores truncate, and terms of one sign round alike. Such errors do not cancel.
        double biased = count * fmin(fmax(part / sum->size, 0.125), 0.5);
        error +=
            kept.epsilon * ((2 + sqrt(count) / 2) * sum->size + biased * part) + count * kept.least;
    }
    if (sum->has_fractions || (reach * stored.epsilon > 1 && !step->keeps_sums_wide)) {
        error += fmin(8.0, ceil(count / 32)) * (stored.epsilon * part + stored.least);
    }
    bool overflows = reach > kept.highest || (count >= 32 && reach > stored.highest);
    return ref_number(sum->value, overflows ? INFINITY : error);
}
