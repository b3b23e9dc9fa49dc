// What a convolution or matmul has to give, in terms of its recipe's buffers.
#pragma once

#include "kernels/reference.h"
#include "model/graph/graph.h"

typedef struct {
    Formula formula; // of the kind PRODUCT_NONE if the call has no reference
    int a, b, result, operands[MOST_FUSED_STEPS];
    double rounding, sum_rounding; // of the coarsest type on the way, and of the sums
    double operations;             // floating-point, of all its products; also without a reference
} Product;

NumberType number_type(const DataType *type);
