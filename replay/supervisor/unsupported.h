// What to tell a user whose driver or GPU is too old for this build.
#pragma once

#include "base/error.h"

// Versions of CUDA are written as in 13000, and compute capabilities as in 750. Both return false.
bool fail_for_old_driver(int driver, int toolkit, Error *error);
bool fail_for_missing_kernels(const char *gpu, int capability, int toolkit, const char *cuda_error,
                              Error *error);
