// Keeps a stream busy, so that the calls queued behind it run without waiting for the host.
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// Both return a cudaError_t. Loading this kernel shows whether the build has code for the GPU.
int delay_load_kernel(void);
int delay_stream(uint64_t nanoseconds, void *stream);

#ifdef __cplusplus
}
#endif
