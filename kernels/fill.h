// Fills device buffers with seeded values.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { FILL_MOST_JOBS = 24 };

// Every 8 bytes from `start` on become (random & keep) | set. The masks confine a floating-point
// number's exponent, so one kernel serves every type, at any alignment.
typedef struct {
    void *start;
    uint64_t bytes;
    uint64_t keep, set;
    uint64_t seed;
} FillJob;

// Both launch on the stream (a cudaStream_t) and return a cudaError_t.
// The jobs, FILL_MOST_JOBS at most, run side by side and so must not overlap.
int fill_random(const FillJob *jobs, size_t count, void *stream);
// Integer i, of `width` bytes, becomes (first + i * step) % modulus.
int fill_ramp(void *start, uint64_t count, unsigned width, uint64_t first, uint64_t step,
              uint64_t modulus, void *stream);

#ifdef __cplusplus
}
#endif
