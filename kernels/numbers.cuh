// Reads and writes the elements of a View.
#pragma once

#include "kernels/view.h"

__device__ inline uint64_t load_bits(const char *at, unsigned width) {
    uint64_t bits = 0;
    for (unsigned i = 0; i < width; i++) {
        bits |= static_cast<uint64_t>(static_cast<uint8_t>(at[i])) << (8 * i);
    }
    return bits;
}

__device__ inline void store_bits(char *at, unsigned width, uint64_t bits) {
    for (unsigned i = 0; i < width; i++) {
        at[i] = static_cast<char>(bits >> (8 * i));
    }
}

__host__ __device__ inline uint64_t element_count(const View &view) {
    uint64_t count = 1;
    for (int d = 0; d < view.rank; d++) {
        count *= view.dims[d];
    }
    return count;
}

// A loop over `count` items in which every thread of the grid takes its share.
#define FOR_EACH_IN_GRID(i, count)                                                                 \
    for (uint64_t i = static_cast<uint64_t>(blockIdx.x) * blockDim.x + threadIdx.x; i < (count);   \
         i += static_cast<uint64_t>(gridDim.x) * blockDim.x)

constexpr unsigned GRID_THREADS = 256;

inline unsigned grid_blocks(uint64_t count) {
    constexpr uint64_t MOST_BLOCKS = 16384;
    return count / GRID_THREADS < MOST_BLOCKS ? count / GRID_THREADS + 1 : MOST_BLOCKS;
}
