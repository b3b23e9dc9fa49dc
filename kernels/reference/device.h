// Does the arithmetic of a reference program on the GPU. It needs a build with CUDA.
#pragma once

#include "kernels/reference/evaluate.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const RefProcessor ref_device;

#ifdef __cplusplus
}
#endif
