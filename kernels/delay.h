// Keeps a stream busy, so that the calls queued behind it run without waiting for the host.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Returns a cudaError_t.
int delay_stream(uint64_t nanoseconds, void *stream);

#ifdef __cplusplus
}
#endif
