// The fast way to compute matmul and the convolutions on the GPU.
#pragma once

#include "kernels/reference/step.h"

// Launches the kernels for the step. It gives false, and does nothing, if the step is no product or
// is better computed one element at a time. `spare` is device memory for partial sums.
bool ref_multiply_in_tiles(const RefStep &step, RefNumber *result, void *spare, size_t spare_bytes,
                           cudaStream_t stream);
