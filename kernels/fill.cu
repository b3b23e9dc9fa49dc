#include "kernels/fill.h"

#include <algorithm>
#include <cuda_runtime.h>

namespace {

constexpr unsigned THREADS = 256;
constexpr unsigned CHUNKS_PER_THREAD = 4;
constexpr uint64_t CHUNK_BYTES = sizeof(uint4);
constexpr uint64_t BLOCK_BYTES = CHUNK_BYTES * THREADS * CHUNKS_PER_THREAD;
constexpr uint64_t MOST_BLOCKS = 1U << 30;
constexpr uint64_t MOST_RAMP_BLOCKS = 4096;

// Each job has its own run of blocks, so that a large job does not give small ones idle blocks.
struct Batch {
    FillJob jobs[FILL_MOST_JOBS];
    unsigned first_block[FILL_MOST_JOBS + 1];
};

__device__ uint32_t scramble(uint32_t word) {
    word *= 0x9E3779B1U;
    word ^= word >> 15;
    word *= 0x85EBCA77U;
    return word ^ (word >> 13);
}

__device__ uint4 make_chunk(const FillJob &job, uint64_t index) {
    uint32_t base = scramble(static_cast<uint32_t>(index) ^ static_cast<uint32_t>(job.seed)) +
                    static_cast<uint32_t>((index ^ job.seed) >> 32);
    auto keep_low = static_cast<uint32_t>(job.keep);
    auto keep_high = static_cast<uint32_t>(job.keep >> 32);
    auto set_low = static_cast<uint32_t>(job.set);
    auto set_high = static_cast<uint32_t>(job.set >> 32);
    return {(scramble(base) & keep_low) | set_low, (scramble(base + 1) & keep_high) | set_high,
            (scramble(base + 2) & keep_low) | set_low, (scramble(base + 3) & keep_high) | set_high};
}

__device__ void store_part(uintptr_t address, uint4 chunk, uintptr_t start, uintptr_t end) {
    const uint32_t words[] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
    for (unsigned i = 0; i < CHUNK_BYTES; i++) {
        if (address + i >= start && address + i < end) {
            reinterpret_cast<uint8_t *>(address)[i] = words[i / 4] >> (i % 4 * 8);
        }
    }
}

__global__ void cudnnlog_fill_random(const __grid_constant__ Batch batch) {
    unsigned j = 0;
    while (blockIdx.x >= batch.first_block[j + 1]) {
        j++;
    }
    const FillJob job = batch.jobs[j];
    auto start = reinterpret_cast<uintptr_t>(job.start);
    uintptr_t end = start + job.bytes;
    uint64_t block = blockIdx.x - batch.first_block[j];
#pragma unroll
    for (unsigned i = 0; i < CHUNKS_PER_THREAD; i++) {
        uint64_t index = (block * CHUNKS_PER_THREAD + i) * THREADS + threadIdx.x;
        uintptr_t address = (start & ~(CHUNK_BYTES - 1)) + index * CHUNK_BYTES;
        if (address >= start && address + CHUNK_BYTES <= end) {
            *reinterpret_cast<uint4 *>(address) = make_chunk(job, index);
        } else if (address < end) {
            store_part(address, make_chunk(job, index), start, end);
        }
    }
}

// Byte by byte, since the logged address may be misaligned.
__global__ void cudnnlog_fill_ramp(uint8_t *start, uint64_t count, unsigned width, uint64_t first,
                                   uint64_t step, uint64_t modulus) {
    uint64_t stride = static_cast<uint64_t>(gridDim.x) * blockDim.x;
    for (uint64_t i = static_cast<uint64_t>(blockIdx.x) * blockDim.x + threadIdx.x; i < count;
         i += stride) {
        uint64_t value = (first + i * step) % modulus;
        for (unsigned byte = 0; byte < width; byte++) {
            start[i * width + byte] = value >> (8 * byte);
        }
    }
}

uint64_t rotate_bytes_left(uint64_t mask, unsigned bytes) {
    return bytes == 0 ? mask : mask << (8 * bytes) | mask >> (64 - 8 * bytes);
}

} // namespace

int fill_random(const FillJob *jobs, size_t count, void *stream) {
    if (count > FILL_MOST_JOBS) {
        return cudaErrorInvalidValue;
    }
    Batch batch = {};
    uint64_t blocks = 0;
    for (size_t j = 0; j < count; j++) {
        // The kernel writes aligned chunks, so the masks turn to meet the buffer's start.
        unsigned lead = reinterpret_cast<uintptr_t>(jobs[j].start) % CHUNK_BYTES;
        batch.jobs[j] = jobs[j];
        batch.jobs[j].keep = rotate_bytes_left(jobs[j].keep, lead % 8);
        batch.jobs[j].set = rotate_bytes_left(jobs[j].set, lead % 8);
        blocks += (lead + jobs[j].bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
        if (blocks > MOST_BLOCKS) {
            return cudaErrorInvalidValue;
        }
        batch.first_block[j + 1] = blocks;
    }
    if (blocks == 0) {
        return cudaSuccess;
    }
    cudnnlog_fill_random<<<blocks, THREADS, 0, static_cast<cudaStream_t>(stream)>>>(batch);
    return cudaGetLastError();
}

int fill_ramp(void *start, uint64_t count, unsigned width, uint64_t first, uint64_t step,
              uint64_t modulus, void *stream) {
    unsigned blocks = std::min<uint64_t>(count / THREADS + 1, MOST_RAMP_BLOCKS);
    cudnnlog_fill_ramp<<<blocks, THREADS, 0, static_cast<cudaStream_t>(stream)>>>(
        static_cast<uint8_t *>(start), count, width, first, step, modulus);
    return cudaGetLastError();
}
