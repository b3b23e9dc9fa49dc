#include "kernels/distribution.h"

#include "kernels/numbers.cuh"

namespace {

__device__ float draw(Distribution distribution, uint64_t random) {
    float first = (static_cast<float>(random >> 41) + 0.5F) * 0x1p-23F;
    float second = (static_cast<float>(random & 0x7FFFFF) + 0.5F) * 0x1p-23F;
    switch (distribution) {
    case VALUES_NORMAL:
        return sqrtf(-2 * logf(first)) * cospif(2 * second);
    case VALUES_UNIFORM:
        return 2 * first - 1;
    case VALUES_ONES:
        return 1;
    case VALUES_ZEROS:
        return 0;
    default:
        return copysignf(exp2f(4 * first - 3), second - 0.5F);
    }
}

__global__ void cudnnlog_fill_distribution(View view, Distribution distribution, double scale,
                                           uint64_t seed) {
    uint64_t count = element_count(view);
    FOR_EACH_IN_GRID(i, count) {
        double value = scale * draw(distribution, mix(seed + i * 0x9E3779B97F4A7C15ULL));
        store_bits(view.start + i * view.width, view.width, encode(view.type, value));
    }
}

} // namespace

int fill_distribution(const View *view, Distribution distribution, double scale, uint64_t seed,
                      void *stream) {
    cudnnlog_fill_distribution<<<grid_blocks(element_count(*view)), GRID_THREADS, 0,
                                 static_cast<cudaStream_t>(stream)>>>(*view, distribution, scale,
                                                                      seed);
    return cudaGetLastError();
}
