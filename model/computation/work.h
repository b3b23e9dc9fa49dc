// How much a call computes.
#pragma once

#include "model/computation/convolution.h"
#include "model/computation/problem.h"

// Floating-point operations, with a multiplication and an addition as two.
double convolution_floating_operations(const Convolution *convolution);
// Those of the graph's convolutions and matmuls.
double graph_floating_operations(const Graph *graph, Arena *scratch);

// An estimate for ranking operations: the floating-point operations of convolutions, matmuls and
// attention, and for anything else the elements of its operands.
double work_of(const CallValues *values, const Convolution *convolution, const Problem *problem,
               Arena *scratch);
