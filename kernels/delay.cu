#include "kernels/delay.h"

#include <cuda_runtime.h>

namespace {

__device__ uint64_t now() {
    uint64_t nanoseconds = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

__global__ void cudnnlog_delay(uint64_t nanoseconds) {
    uint64_t start = now();
    while (now() - start < nanoseconds) {
    }
}

} // namespace

int delay_load_kernel() {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, cudnnlog_delay);
}

int delay_stream(uint64_t nanoseconds, void *stream) {
    cudnnlog_delay<<<1, 1, 0, static_cast<cudaStream_t>(stream)>>>(nanoseconds);
    return cudaGetLastError();
}
