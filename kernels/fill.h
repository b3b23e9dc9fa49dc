// Fills device buffers with the data of kernels/generator.h. The bytes that a buffer gets do not
// depend on its alignment.
#pragma once

#include <stddef.h>

#include "kernels/generator.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { FILL_MOST_JOBS = 24 };

// A buffer that gets the chunks of generate_bits.
typedef struct {
    void *start;
    uint64_t bytes;
    uint64_t keep, set;
    uint64_t seed;
} FillJob;

// Fills buffers in the order in which they are added. Buffers of random bits that do not overlap
// share one launch. Start with a Filler that is zeroed but for its first two members.
typedef struct {
    const Values *values;
    void *stream; // a cudaStream_t
    int error;    // the first cudaError_t
    size_t count;
    FillJob waiting[FILL_MOST_JOBS];
} Filler;

void filler_add(Filler *filler, void *start, uint64_t bytes, const Generator *generator,
                uint64_t buffer_seed);
// Launches the fills that are still waiting, and returns the filler's error.
int filler_flush(Filler *filler);

#ifdef __cplusplus
}
#endif
