// Fills a buffer with numbers of a chosen distribution. Slower than kernels/fill.h.
#pragma once

#include "kernels/view.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    VALUES_DEFAULT, // a random sign and a size from 1/8 to 2
    VALUES_NORMAL,
    VALUES_UNIFORM, // from -1 to 1
    VALUES_ONES,
    VALUES_ZEROS,
} Distribution;

// For a packed view. Launches on the stream and returns a cudaError_t.
int fill_distribution(const View *view, Distribution distribution, double scale, uint64_t seed,
                      void *stream);

#ifdef __cplusplus
}
#endif
