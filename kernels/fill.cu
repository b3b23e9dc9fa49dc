#include "kernels/fill.h"

#include <cuda_runtime.h>

#include "kernels/grid_constant.cuh"
#include "kernels/numbers.cuh"
#include "kernels/pattern.h"

namespace {

constexpr unsigned THREADS = 256;
constexpr unsigned CHUNKS_PER_THREAD = 4;
constexpr uint64_t BLOCK_BYTES = sizeof(Chunk) * THREADS * CHUNKS_PER_THREAD;

// Each job has its own run of blocks, so that a large job does not give small ones idle blocks.
struct Batch {
    FillJob jobs[FILL_MOST_JOBS];
    unsigned first_block[FILL_MOST_JOBS + 1];
};

// The end of a buffer, and all of a misaligned buffer, is written a byte at a time.
__device__ void store_chunk(void *start, uint64_t bytes, uint64_t index, Chunk chunk) {
    uint64_t offset = index * sizeof(Chunk);
    char *at = static_cast<char *>(start) + offset;
    if (reinterpret_cast<uintptr_t>(start) % sizeof(Chunk) == 0 &&
        offset + sizeof(Chunk) <= bytes) {
        *reinterpret_cast<ulonglong2 *>(at) = {chunk.low, chunk.high};
        return;
    }
    for (unsigned i = 0; i < sizeof(Chunk) && offset + i < bytes; i++) {
        at[i] = static_cast<char>((i < 8 ? chunk.low : chunk.high) >> (i % 8 * 8));
    }
}

__global__ void cudnnlog_fill_bits(const GRID_CONSTANT Batch batch) {
    unsigned j = 0;
    while (blockIdx.x >= batch.first_block[j + 1]) {
        j++;
    }
    const FillJob job = batch.jobs[j];
    uint64_t block = blockIdx.x - batch.first_block[j];
#pragma unroll
    for (unsigned i = 0; i < CHUNKS_PER_THREAD; i++) {
        uint64_t index = (block * CHUNKS_PER_THREAD + i) * THREADS + threadIdx.x;
        store_chunk(job.start, job.bytes, index, generate_bits(job.keep, job.set, job.seed, index));
    }
}

__global__ void cudnnlog_fill_elements(void *start, uint64_t bytes, Generator generator,
                                       Values values, uint64_t seed) {
    FOR_EACH_IN_GRID(index, (bytes + sizeof(Chunk) - 1) / sizeof(Chunk)) {
        store_chunk(start, bytes, index, generate_chunk(&generator, &values, seed, index));
    }
}

__global__ void cudnnlog_fill_pattern(unsigned char *start, uint64_t bytes,
                                      const GRID_CONSTANT Pattern pattern, double scale,
                                      uint64_t seed) {
    pattern_write(&pattern, scale, seed, start, bytes,
                  static_cast<uint64_t>(blockIdx.x) * blockDim.x + threadIdx.x,
                  static_cast<uint64_t>(gridDim.x) * blockDim.x);
}

void note_launch(Filler *filler) {
    int error = cudaGetLastError();
    filler->error = filler->error != 0 ? filler->error : error;
}

bool overlaps_waiting_job(const Filler *filler, const char *start, uint64_t bytes) {
    for (size_t i = 0; i < filler->count; i++) {
        const char *other = static_cast<const char *>(filler->waiting[i].start);
        if (start < other + filler->waiting[i].bytes && other < start + bytes) {
            return true;
        }
    }
    return false;
}

} // namespace

int filler_flush(Filler *filler) {
    if (filler->count == 0) {
        return filler->error;
    }
    Batch batch = {};
    for (size_t j = 0; j < filler->count; j++) {
        batch.jobs[j] = filler->waiting[j];
        batch.first_block[j + 1] =
            batch.first_block[j] + (batch.jobs[j].bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
    }
    cudnnlog_fill_bits<<<batch.first_block[filler->count], THREADS, 0,
                         static_cast<cudaStream_t>(filler->stream)>>>(batch);
    note_launch(filler);
    filler->count = 0;
    return filler->error;
}

void filler_add(Filler *filler, void *start, uint64_t bytes, const Generator *generator,
                uint64_t buffer_seed) {
    if (bytes == 0) {
        return;
    }
    uint64_t seed = generator_seed(buffer_seed, filler->values);
    if (filler->count == FILL_MOST_JOBS ||
        overlaps_waiting_job(filler, static_cast<const char *>(start), bytes)) {
        filler_flush(filler);
    }
    if (generates_bits(generator, filler->values)) {
        filler->waiting[filler->count++] = {start, bytes, generator->keep, generator->set, seed};
        return;
    }
    auto *stream = static_cast<cudaStream_t>(filler->stream);
    if (generator->kind == GENERATE_PATTERN) {
        cudnnlog_fill_pattern<<<grid_blocks(pattern_count(generator->pattern, bytes)), GRID_THREADS,
                                0, stream>>>(static_cast<unsigned char *>(start), bytes,
                                             *generator->pattern, filler->values->scale, seed);
    } else {
        cudnnlog_fill_elements<<<grid_blocks(bytes / sizeof(Chunk)), GRID_THREADS, 0, stream>>>(
            start, bytes, *generator, *filler->values, seed);
    }
    note_launch(filler);
}
