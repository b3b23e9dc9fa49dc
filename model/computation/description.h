// Builds the Problem of a call: its operands, and its parameters in words.
#pragma once

#include "model/computation/convolution.h"
#include "model/computation/problem.h"

// Zeroed but for `arena`, it is empty.
typedef struct {
    Arena *arena;
    VECTOR(Operand) operands;
    Text parameters;
    Problem problem; // for its flags
} Description;

void description_add_operand(Description *description, Slice name, Tensor shape);
void description_add_tensor(Description *description, Slice name, const GraphTensor *tensor);
// Adds one parameter, after a comma if it is not the first.
void description_add(Description *description, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Adds the operands and parameters of a convolution, with its bias and activation if it has them.
void description_add_convolution(Description *description, const Convolution *convolution);
void description_add_convolution_parameters(Description *description,
                                            const Convolution *convolution);
// The problem's keys are left for the caller to set.
Problem description_finish(Description *description, const char *kind);
