#include "kernels/scan.h"

#include "kernels/grid_constant.cuh"
#include "kernels/numbers.cuh"

namespace {

constexpr unsigned CHUNK = sizeof(uint4);
constexpr Hits NO_HITS = {0, ~0ULL};

__device__ Scan found;

__device__ void hit(Hits &hits, uint64_t offset) {
    hits.count++;
    hits.first = offset < hits.first ? offset : hits.first;
}

__device__ void publish(Hits &total, const Hits &own) {
    if (own.count > 0) {
        atomicAdd(&total.count, own.count);
        atomicMin(&total.first, own.first);
    }
}

// The bits that are all set in a NaN or an infinity, and in nothing else.
uint64_t special_mask(NumberType type) {
    switch (type) {
    case NUMBER_DOUBLE:
        return 0x7FF0000000000000;
    case NUMBER_FLOAT:
        return 0x7F800000;
    case NUMBER_HALF:
        return 0x7C00;
    case NUMBER_BFLOAT16:
        return 0x7F80;
    case NUMBER_E4M3:
        return 0x7F;
    default:
        return 0x7C;
    }
}

__device__ void look_at(const View &view, uint64_t mask, uint64_t offset, Scan &own) {
    uint64_t bits = load_bits(view.start + offset * view.width, view.width);
    if (bits == ~0ULL >> (64 - 8 * view.width)) {
        hit(own.poisoned, offset);
    } else if ((bits & mask) == mask) {
        hit(own.not_finite, offset);
    }
}

__device__ uint64_t offset_of(const View &view, uint64_t index) {
    uint64_t offset = 0;
    for (int d = view.rank - 1; d >= 0; d--) {
        offset += index % view.dims[d] * view.strides[d];
        index /= view.dims[d];
    }
    return offset;
}

__global__ void cudnnlog_scan_elements(const GRID_CONSTANT View view, uint64_t mask) {
    Scan own = {{0, ~0ULL}, {0, ~0ULL}};
    uint64_t count = element_count(view);
    FOR_EACH_IN_GRID(i, count) {
        look_at(view, mask, offset_of(view, i), own);
    }
    publish(found.poisoned, own.poisoned);
    publish(found.not_finite, own.not_finite);
}

// Adding an exponent's lowest bit carries into the sign only if all its bits are set. That tests
// every element of a word at once; `ones` has the lowest bit of each.
__global__ void cudnnlog_scan_chunks(const GRID_CONSTANT View view, uint64_t count, uint64_t mask,
                                     uint64_t ones) {
    Scan own = {{0, ~0ULL}, {0, ~0ULL}};
    uint64_t masks = mask * ones;
    uint64_t steps = (mask & -mask) * ones;
    uint64_t signs = ones << (8 * view.width - 1);
    unsigned each = CHUNK / view.width;
    uint64_t chunks = count / each;
    FOR_EACH_IN_GRID(i, chunks + 1) {
        ulonglong2 chunk = i < chunks ? reinterpret_cast<const ulonglong2 *>(view.start)[i]
                                      : ulonglong2{~0ULL, ~0ULL};
        if ((((chunk.x & masks) + steps) | ((chunk.y & masks) + steps)) & signs) {
            for (uint64_t k = i * each; k < (i + 1) * each && k < count; k++) {
                look_at(view, mask, k, own);
            }
        }
    }
    publish(found.poisoned, own.poisoned);
    publish(found.not_finite, own.not_finite);
}

// The chunks start at `lead`; a thread of its own takes the bytes before and after them.
__global__ void cudnnlog_compare(const char *a, const char *b, uint64_t bytes, uint64_t lead,
                                 bool aligned) {
    Hits own = {0, ~0ULL};
    FOR_EACH_IN_GRID(i, (bytes - lead) / CHUNK + 2) {
        uint64_t start = i == 0 ? 0 : lead + (i - 1) * CHUNK;
        uint64_t end = min(static_cast<unsigned long long>(lead + i * CHUNK),
                           static_cast<unsigned long long>(bytes));
        if (aligned && i > 0 && end - start == CHUNK) {
            ulonglong2 one = *reinterpret_cast<const ulonglong2 *>(a + start);
            ulonglong2 other = *reinterpret_cast<const ulonglong2 *>(b + start);
            if (one.x == other.x && one.y == other.y) {
                continue;
            }
        }
        for (uint64_t k = start; k < end; k++) {
            if (a[k] != b[k]) {
                hit(own, k);
            }
        }
    }
    publish(found.poisoned, own);
}

__global__ void cudnnlog_copy_elements(const GRID_CONSTANT View to, const char *from) {
    uint64_t count = element_count(to);
    FOR_EACH_IN_GRID(i, count) {
        uint64_t at = offset_of(to, i) * to.width;
        for (unsigned byte = 0; byte < to.width; byte++) {
            to.start[at + byte] = from[at + byte];
        }
    }
}

template <typename Launch> int count_hits(Scan *scan, Launch launch) {
    *scan = {NO_HITS, NO_HITS};
    cudaError_t error = cudaMemcpyToSymbol(found, scan, sizeof *scan);
    if (error == cudaSuccess) {
        launch();
        error = cudaGetLastError();
    }
    return error != cudaSuccess ? error : cudaMemcpyFromSymbol(scan, found, sizeof *scan);
}

} // namespace

int scan_numbers(const View *view, bool dense, Scan *scan) {
    uint64_t count = element_count(*view);
    uint64_t mask = special_mask(view->type);
    return count_hits(scan, [&] {
        if (dense && reinterpret_cast<uintptr_t>(view->start) % CHUNK == 0) {
            uint64_t ones = ~0ULL / (~0ULL >> (64 - 8 * view->width));
            cudnnlog_scan_chunks<<<grid_blocks(count * view->width / CHUNK), GRID_THREADS>>>(
                *view, count, mask, ones);
        } else {
            cudnnlog_scan_elements<<<grid_blocks(count), GRID_THREADS>>>(*view, mask);
        }
    });
}

int compare_bytes(const char *a, const char *b, uint64_t bytes, Hits *hits) {
    uint64_t lead = -reinterpret_cast<uintptr_t>(a) % CHUNK;
    bool aligned = (reinterpret_cast<uintptr_t>(b) + lead) % CHUNK == 0;
    Scan scan;
    int error = count_hits(&scan, [&] {
        cudnnlog_compare<<<grid_blocks(bytes / CHUNK), GRID_THREADS>>>(
            a, b, bytes, lead < bytes ? lead : bytes, aligned);
    });
    *hits = scan.poisoned;
    return error;
}

int copy_elements(const View *to, const char *from) {
    cudnnlog_copy_elements<<<grid_blocks(element_count(*to)), GRID_THREADS>>>(*to, from);
    cudaError_t error = cudaGetLastError();
    return error != cudaSuccess ? error : cudaDeviceSynchronize();
}
