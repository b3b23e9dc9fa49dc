#include "kernels/reference/device.h"

#include <algorithm>

#include "kernels/grid_constant.cuh"
#include "kernels/reference/operations.h"
#include "kernels/reference/tiles.cuh"

namespace {

constexpr int THREADS = 128;
constexpr int COMPARING_BLOCKS = 1024;
constexpr size_t RESERVED_BYTES = 16 << 20;

unsigned blocks_for(const RefBox &box, int64_t most) {
    return std::min(most, (ref_volume(&box) + THREADS - 1) / THREADS);
}

// Calls visit(n, index) for this thread's share of a box's elements.
template <typename Visit> __device__ void for_each_element(const RefBox &box, Visit visit) {
    int64_t count = ref_volume(&box);
    for (int64_t n = int64_t{blockIdx.x} * THREADS + threadIdx.x; n < count;
         n += int64_t{gridDim.x} * THREADS) {
        int64_t index[REF_RANK];
        ref_index_in(&box, n, index);
        visit(n, index);
    }
}

#define REF_KERNEL(NAME, name)                                                                     \
    __global__ void compute_##name(const GRID_CONSTANT RefStep step, RefNumber *result) {          \
        for_each_element(step.box, [&](int64_t n, const int64_t *index) {                          \
            result[n] = ref_round(ref_##name##_element(&step, index), step.value.type);            \
        });                                                                                        \
    }
REF_OPERATIONS(REF_KERNEL)

__global__ void store_box(const GRID_CONSTANT RefTarget target) {
    for_each_element(target.box,
                     [&](int64_t, const int64_t *index) { ref_store_element(&target, index); });
}

__global__ void compare_box(const GRID_CONSTANT RefTarget target, RefComparison *results) {
    __shared__ RefComparison parts[THREADS];
    RefComparison own = {};
    for_each_element(target.box, [&](int64_t, const int64_t *index) {
        ref_compare_element(&target, index, &own);
    });
    parts[threadIdx.x] = own;
    for (unsigned half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            ref_comparison_join(&parts[threadIdx.x], &parts[threadIdx.x + half]);
        }
    }
    if (threadIdx.x == 0) {
        results[blockIdx.x] = parts[0];
    }
}

int compute(const RefRun *run, const RefStep *step, RefNumber *result) {
    auto stream = static_cast<cudaStream_t>(run->stream);
    if (ref_multiply_in_tiles(*step, result, run->scratch, RESERVED_BYTES, stream)) {
        return cudaGetLastError();
    }
    unsigned blocks = blocks_for(step->box, 1 << 16);
    switch (step->value.operation) {
#define REF_CASE(NAME, name)                                                                       \
    case REF_##NAME:                                                                               \
        compute_##name<<<blocks, THREADS, 0, stream>>>(*step, result);                             \
        break;
        REF_OPERATIONS(REF_CASE)
    default:
        break;
    }
    return cudaGetLastError();
}

int compare(const RefRun *run, const RefTarget *target, RefComparison *result) {
    auto stream = static_cast<cudaStream_t>(run->stream);
    auto *on_device = static_cast<RefComparison *>(run->scratch);
    unsigned blocks = blocks_for(target->box, COMPARING_BLOCKS);
    RefComparison parts[COMPARING_BLOCKS];
    compare_box<<<blocks, THREADS, 0, stream>>>(*target, on_device);
    cudaMemcpyAsync(parts, on_device, blocks * sizeof *parts, cudaMemcpyDeviceToHost, stream);
    cudaError_t error = cudaGetLastError();
    error = error != cudaSuccess ? error : cudaStreamSynchronize(stream);
    for (unsigned i = 0; i < blocks && error == cudaSuccess; i++) {
        ref_comparison_join(result, &parts[i]);
    }
    return error;
}

int store(const RefRun *run, const RefTarget *target) {
    auto stream = static_cast<cudaStream_t>(run->stream);
    store_box<<<blocks_for(target->box, 1 << 16), THREADS, 0, stream>>>(*target);
    return cudaGetLastError();
}

} // namespace

const RefProcessor ref_device = {compute, compare, store, RESERVED_BYTES, 1e12};
