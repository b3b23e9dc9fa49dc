// The CUDA errors after which every call fails, until the process ends.
#pragma once

#include "model/job/failures.h"

enum { CUDA_ILLEGAL_ADDRESS = 700, CUDA_MISALIGNED_ADDRESS = 716 };

typedef struct {
    int number;
    const char *name; // the driver's, without "CUDA_ERROR_"
    const char *meaning;
    // What to try if the error does not come from a bug in a kernel; otherwise NULL.
    const char *advice;
} CudaFault;

// The error that the console or the recorder saw, or that cuDNN's traceback gives. NULL if there is
// none, or if it leaves the context usable.
const CudaFault *cuda_fault_of(const Failure *failure);
