#include "replay/device/pressure.h"

#include <cuda_runtime_api.h>

// The driver hands out pages, and cuts small allocations from pages that it counts as used.
enum { PAGE = 2 * 1024 * 1024, SMALLEST_ALLOCATION = 512 };

static uint64_t surplus(uint64_t left_free) {
    size_t free_bytes = 0;
    size_t total = 0;
    cudaMemGetInfo(&free_bytes, &total);
    return free_bytes > left_free ? (free_bytes - left_free) / PAGE * PAGE : 0;
}

static bool take(Pressure *pressure, uint64_t bytes) {
    void *block = NULL;
    if (cudaMalloc(&block, bytes) != cudaSuccess) {
        return false;
    }
    VECTOR_PUSH(&pressure->blocks, block);
    return true;
}

void pressure_apply(Pressure *pressure, uint64_t left_free) {
    if (pressure->applied) {
        return;
    }
    pressure->applied = true;
    uint64_t bytes = surplus(left_free);
    while (bytes > 0) {
        bytes = take(pressure, bytes) ? surplus(left_free) : bytes / 2 / PAGE * PAGE;
    }
    for (bytes = PAGE; left_free < PAGE && bytes >= SMALLEST_ALLOCATION;) {
        bytes = take(pressure, bytes) ? bytes : bytes / 2;
    }
    cudaGetLastError();
}

void pressure_lift(Pressure *pressure) {
    while (pressure->blocks.count > 0) {
        cudaFree(pressure->blocks.items[--pressure->blocks.count]);
    }
    pressure->applied = false;
}
