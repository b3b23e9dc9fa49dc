// The product of the matrices in the last two axes of the inputs a and b. Along an earlier axis, an
// input may be shorter than the value by a whole factor, as with grouped heads.
//
// The optional inputs m, n and k limit the sizes for each matrix. Outside m and n the value is
// reals[0].
#pragma once

#include "kernels/reference/product.h"

enum { REF_MATMUL_M = 2, REF_MATMUL_N, REF_MATMUL_K };

REF_FUNCTION int64_t ref_matmul_group(const RefStep *step, int input, int axis) {
    return step->value.shape.dims[axis] / step->inputs[input].shape.dims[axis];
}

REF_FUNCTION double ref_matmul_demand(const RefStep *step, RefBox needed[REF_INPUTS]) {
    int row = step->value.shape.rank - 2;
    for (int i = 0; i < 2; i++) {
        for (int d = 0; d < row; d++) {
            int64_t group = ref_matmul_group(step, i, d);
            ref_narrow(&needed[i], d, step->box.first[d] / group, ref_last(&step->box, d) / group);
        }
        ref_demand_axis(step, needed, i, row + i);
    }
    return ref_product_cost(step->inputs[0].shape.dims[row + 1], step->box.size[row + 1]);
}

// Where the input's matrix for this index of the value starts.
REF_FUNCTION int64_t ref_matmul_start(const RefStep *step, int input,
                                      const int64_t index[REF_RANK]) {
    int64_t offset = step->inputs[input].origin;
    for (int d = 0; d < step->value.shape.rank - 2; d++) {
        offset += index[d] / ref_matmul_group(step, input, d) * step->inputs[input].strides[d];
    }
    return offset;
}

REF_FUNCTION int64_t ref_matmul_limit(const RefStep *step, int input, const int64_t index[REF_RANK],
                                      int64_t size) {
    return ref_has_input(step, input)
               ? (int64_t)fmin(fmax(ref_read(&step->inputs[input], index).value, 0.0), (double)size)
               : size;
}

REF_FUNCTION bool ref_matmul_is_padding(const RefStep *step, const int64_t index[REF_RANK]) {
    int row = step->value.shape.rank - 2;
    return index[row] >= ref_matmul_limit(step, REF_MATMUL_M, index, index[row] + 1) ||
           index[row + 1] >= ref_matmul_limit(step, REF_MATMUL_N, index, index[row + 1] + 1);
}

REF_FUNCTION RefNumber ref_matmul_element(const RefStep *step, const int64_t index[REF_RANK]) {
    if (ref_matmul_is_padding(step, index)) {
        return ref_number(step->value.reals[0], 0);
    }
    int row = step->value.shape.rank - 2;
    const int64_t *a = step->inputs[0].strides;
    const int64_t *b = step->inputs[1].strides;
    int64_t a_start = ref_matmul_start(step, 0, index) + index[row] * a[row];
    int64_t b_start = ref_matmul_start(step, 1, index) + index[row + 1] * b[row + 1];
    int64_t terms =
        ref_matmul_limit(step, REF_MATMUL_K, index, step->inputs[0].shape.dims[row + 1]);
    RefSum sum = {0, 0, 0, 0, false};
    for (int64_t k = 0; k < terms; k++) {
        ref_sum_add(&sum, ref_operand(step, 0, a_start + k * a[row + 1]),
                    ref_operand(step, 1, b_start + k * b[row]));
    }
    return ref_sum_result(step, &sum, terms);
}
