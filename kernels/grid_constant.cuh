// Marks a kernel's parameter that is only read. Without it, each thread copies the parameter in
// order to take its address. GPUs before sm_70 have to do that.
#pragma once

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define GRID_CONSTANT
#else
#define GRID_CONSTANT __grid_constant__
#endif
