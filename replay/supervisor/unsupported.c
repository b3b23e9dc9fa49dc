#include "replay/supervisor/unsupported.h"

enum { OLDEST_DRIVER = 12000, OLDEST_GPU = 500, OLDEST_GPU_OF_CUDA_13 = 750 };

#define USE_A_PACKAGE                                                                              \
    "Use one of cudnnlog's packages, which are built with CUDA 12. scripts/package makes them."

bool fail_for_old_driver(int driver, int toolkit, Error *error) {
    return FAIL(
        error,
        "the NVIDIA driver is too old: it runs CUDA up to %d.%d, and this cudnnlog was built "
        "with CUDA %d\n%s",
        driver / 1000, driver % 1000 / 10, toolkit / 1000,
        driver >= OLDEST_DRIVER ? USE_A_PACKAGE
        : toolkit / 1000 == OLDEST_DRIVER / 1000
            ? "Update the driver to 525 or later. The other commands need no GPU."
            : "Update the driver to 580 or later. The other commands need no GPU.");
}

bool fail_for_missing_kernels(const char *gpu, int capability, int toolkit, const char *cuda_error,
                              Error *error) {
    const char *advice = "Build it again without CUDAARCHS and CMAKE_CUDA_ARCHITECTURES.";
    if (capability < OLDEST_GPU) {
        advice = "cudnnlog needs sm_50 or later. The other commands need no GPU.";
    } else if (capability < OLDEST_GPU_OF_CUDA_13 && toolkit >= 13000) {
        advice = "CUDA 13 supports sm_75 and later. " USE_A_PACKAGE;
    }
    return FAIL(error, "this cudnnlog's kernels do not run on the %s, which is sm_%d (%s)\n%s", gpu,
                capability / 10, cuda_error, advice);
}
