// Marks a long function that an operation calls in many places. If the GPU compiler inlined each of
// those calls, it would take minutes.
#pragma once

#include "kernels/reference/numbers.h"

#ifdef __CUDACC__
#define REF_OUT_OF_LINE static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define REF_OUT_OF_LINE REF_FUNCTION
#endif
