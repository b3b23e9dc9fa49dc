// A buffer's elements are taken in the order of their addresses, 16 bytes at a time. So its hash
// depends neither on its alignment nor on the gaps between its elements.
#include <cfloat>

#include "kernels/grid_constant.cuh"
#include "record/library/scan_kernel.h"

namespace {

enum { CHUNK = 16, UNROLL = 4, COUNT_BITS = 24 };

__device__ uint64_t rows_of(const ScanBuffer &buffer) {
    if (buffer.list == 0) {
        return buffer.dims[0];
    }
    uint64_t sum = 0;
    for (uint32_t i = 0; i < buffer.list_count; i++) {
        int64_t item = buffer.list_width == 8 ? reinterpret_cast<const int64_t *>(buffer.list)[i]
                                              : reinterpret_cast<const int32_t *>(buffer.list)[i];
        sum += item > 0 ? item : 0;
    }
    return min(sum * buffer.list_unit / buffer.strides[0], uint64_t{buffer.dims[0]});
}

__device__ uint64_t offset_of(const ScanBuffer &buffer, uint64_t element) {
    uint64_t offset = 0;
    for (int i = SCAN_RANK - 1; i > 0; i--) {
        if (buffer.dims[i] > 1) {
            uint64_t rest = element / buffer.dims[i];
            offset += (element - rest * buffer.dims[i]) * buffer.strides[i];
            element = rest;
        }
    }
    return (offset + element * buffer.strides[0]) * buffer.width;
}

// What one thread has seen of a buffer.
struct Digester {
    unsigned width, carry; // adding `carry` to a magnitude that is not finite sets its sign bit
    FloatFormat format;
    Totals totals{};
    float most = -FLT_MAX, least = FLT_MAX;

    __device__ Digester(const ScanBuffer &buffer)
        : width(buffer.width), format(static_cast<FloatFormat>(buffer.floats)) {
        unsigned special = static_cast<unsigned>(float_first_special(format, width));
        carry = width == 2 ? (0x8000 - special) * 0x10001 : 0x80000000 - special;
    }

    __device__ void add_number(uint64_t bits) {
        uint64_t sign = uint64_t{1} << (8 * width - 1);
        uint64_t magnitude = bits & (sign - 1);
        uint64_t special = float_first_special(format, width);
        if (magnitude >= special) {
            bool is_infinite = magnitude == special && format != FLOATS_E4M3;
            totals.infinities += is_infinite;
            totals.nans += !is_infinite;
            return;
        }
        const uint64_t middle = uint64_t{1} << 63;
        unsigned long long ordered = (bits & sign) != 0 ? middle - magnitude : middle + magnitude;
        totals.most = max(totals.most, ordered);
        totals.not_least = max(totals.not_least, ~ordered);
    }

    __device__ void add_numbers(uint4 chunk, unsigned count) {
        uint64_t low = chunk.x | uint64_t{chunk.y} << 32;
        uint64_t high = chunk.z | uint64_t{chunk.w} << 32;
        for (unsigned at = 0; at < count * width; at += width) {
            add_number((at < 8 ? low : high) >> (at % 8 * 8));
        }
    }

    // Two halves, taken as one float, have the order of the upper one.
    __device__ void add_finite(unsigned word) {
        most = fmaxf(most, __uint_as_float(word));
        least = fminf(least, __uint_as_float(word));
        if (width == 2) {
            most = fmaxf(most, __uint_as_float(word << 16));
            least = fminf(least, __uint_as_float(word << 16));
        }
    }

    __device__ __forceinline__ void add_chunk(uint4 chunk, uint64_t index, unsigned count) {
        unsigned key = (static_cast<unsigned>(index ^ index >> 32) + 1) * 0x9E3779B1U;
        key ^= key >> 15;
        totals.hash += uint64_t{chunk.x + key * 0x85EBCA77U} * (chunk.y + key * 0xC2B2AE3DU);
        totals.hash += uint64_t{chunk.z + key * 0x27D4EB2FU} * (chunk.w + key * 0x165667B1U);
        if (format == FLOATS_NONE) {
            return;
        }
        unsigned magnitudes = width == 2 ? 0x7FFF7FFF : 0x7FFFFFFF;
        unsigned special = ((chunk.x & magnitudes) + carry) | ((chunk.y & magnitudes) + carry) |
                           ((chunk.z & magnitudes) + carry) | ((chunk.w & magnitudes) + carry);
        if ((width == 2 || width == 4) && count * width == CHUNK && (special & ~magnitudes) == 0) {
            add_finite(chunk.x);
            add_finite(chunk.y);
            add_finite(chunk.z);
            add_finite(chunk.w);
        } else {
            add_numbers(chunk, count);
        }
    }

    __device__ void finish() {
        if (least <= most) {
            add_number(__float_as_uint(most) >> (32 - 8 * width));
            add_number(__float_as_uint(least) >> (32 - 8 * width));
        }
    }
};

__device__ uint4 gather(const ScanBuffer &buffer, uint64_t first, unsigned count) {
    const auto *bytes = reinterpret_cast<const unsigned char *>(buffer.address);
    uint64_t low = 0;
    uint64_t high = 0;
    for (unsigned i = 0, at = 0; i < count; i++) {
        uint64_t offset = offset_of(buffer, first + i);
        for (unsigned k = 0; k < buffer.width; k++, at++) {
            (at < 8 ? low : high) |= uint64_t{bytes[offset + k]} << (at % 8 * 8);
        }
    }
    return make_uint4(low, low >> 32, high, high >> 32);
}

__device__ bool has_whole_chunks(const ScanBuffer &buffer) {
    uint64_t sizes = buffer.address | uint64_t{buffer.dims[SCAN_RANK - 1]} * buffer.width;
    for (int i = 0; i < SCAN_RANK - 1; i++) {
        sizes |= buffer.strides[i] * buffer.width;
    }
    return buffer.strides[SCAN_RANK - 1] == 1 && sizes % CHUNK == 0;
}

__device__ Totals digest(const ScanBuffer &buffer, uint64_t rows, uint64_t thread,
                         uint64_t threads) {
    Digester digester(buffer);
    uint64_t elements = rows * buffer.dims[1] * buffer.dims[2] * buffer.dims[3];
    unsigned per_chunk = CHUNK / buffer.width;
    uint64_t whole = elements / per_chunk;
    uint64_t index = thread;
    if (elements * buffer.width == scan_span_bytes(&buffer, rows) && buffer.address % CHUNK == 0) {
        const auto *chunks = reinterpret_cast<const uint4 *>(buffer.address);
        for (; index + (UNROLL - 1) * threads < whole; index += UNROLL * threads) {
            uint4 loaded[UNROLL];
#pragma unroll
            for (int i = 0; i < UNROLL; i++) {
                loaded[i] = chunks[index + i * threads];
            }
#pragma unroll
            for (int i = 0; i < UNROLL; i++) {
                digester.add_chunk(loaded[i], index + i * threads, per_chunk);
            }
        }
        for (; index < whole; index += threads) {
            digester.add_chunk(chunks[index], index, per_chunk);
        }
    } else if (has_whole_chunks(buffer)) {
        for (; index < whole; index += threads) {
            uint64_t address = buffer.address + offset_of(buffer, index * per_chunk);
            digester.add_chunk(*reinterpret_cast<const uint4 *>(address), index, per_chunk);
        }
    }
    for (; index * per_chunk < elements; index += threads) {
        auto count = static_cast<unsigned>(min(elements - index * per_chunk, uint64_t{per_chunk}));
        digester.add_chunk(gather(buffer, index * per_chunk, count), index, count);
    }
    digester.finish();
    return digester.totals;
}

__device__ void add_totals(Totals *sum, const Totals &more) {
    if (more.nans + more.infinities > 0) {
        atomicAdd(&sum->nans, more.nans);
        atomicAdd(&sum->infinities, more.infinities);
    }
    atomicAdd(&sum->hash, more.hash);
    atomicMax(&sum->most, more.most);
    atomicMax(&sum->not_least, more.not_least);
}

__device__ void add_totals_of_block(Totals *sum, Totals own) {
    __shared__ Totals block;
    if (threadIdx.x == 0) {
        block = Totals{};
    }
    __syncthreads();
    for (int distance = 16; distance > 0; distance /= 2) {
        own.nans += __shfl_down_sync(~0U, own.nans, distance);
        own.infinities += __shfl_down_sync(~0U, own.infinities, distance);
        own.hash += __shfl_down_sync(~0U, own.hash, distance);
        own.most = max(own.most, __shfl_down_sync(~0U, own.most, distance));
        own.not_least = max(own.not_least, __shfl_down_sync(~0U, own.not_least, distance));
    }
    if (threadIdx.x % 32 == 0) {
        add_totals(&block, own);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        add_totals(sum, block);
    }
}

__device__ void copy_bytes(uint64_t to, uint64_t from, uint64_t bytes, uint64_t thread,
                           uint64_t threads) {
    uint64_t chunks = (to | from) % CHUNK == 0 ? bytes / CHUNK : 0;
#pragma unroll 4
    for (uint64_t i = thread; i < chunks; i += threads) {
        reinterpret_cast<uint4 *>(to)[i] = reinterpret_cast<const uint4 *>(from)[i];
    }
    for (uint64_t i = chunks * CHUNK + thread; i < bytes; i += threads) {
        reinterpret_cast<char *>(to)[i] = reinterpret_cast<const char *>(from)[i];
    }
}

__device__ SaveReason reason_to_save(const ScanLaunch &launch, const Totals (*totals)[MOMENTS]) {
    bool wrote_nan = false;
    SaveReason kind = SAVED_FROM_FINITE;
    for (unsigned b = 0; b < launch.buffer_count; b++) {
        const Totals &before = totals[b][BEFORE_CALL];
        bool is_read = (launch.buffers[b].flags & SCAN_READ) != 0;
        wrote_nan |= totals[b][AFTER_CALL].nans > (is_read ? 0 : before.nans);
        if (is_read && before.nans > 0) {
            kind = SAVED_FROM_NAN;
        } else if (is_read && before.infinities > 0 && kind == SAVED_FROM_FINITE) {
            kind = SAVED_FROM_INFINITY;
        }
    }
    SaveState *state = launch.state;
    bool follows_nan = atomicExch(&state->last_wrote_nan, wrote_nan) != 0;
    if (wrote_nan && (atomicOr(&state->reasons_used, 1U << kind) >> kind & 1) == 0) {
        return kind;
    }
    if (wrote_nan && !follows_nan && !launch.saves_anyway) {
        unsigned allowed = launch.control->latest_allowed;
        return atomicMax(&state->latest_used, allowed) < allowed ? SAVED_LATEST : SAVED_NOT;
    }
    return launch.saves_anyway ? SAVED_ON_REQUEST : SAVED_NOT;
}

// The room is used from its start again whenever the host has collected every save.
__device__ bool claim_room(const ScanLaunch &launch, uint64_t bytes, uint64_t *start) {
    const uint64_t counts = uint64_t{1} << COUNT_BITS;
    for (unsigned long long seen = atomicAdd(&launch.state->claims, 0);;) {
        bool is_empty = seen % counts == launch.control->saves_collected % counts;
        *start = is_empty ? 0 : seen / counts;
        if (*start + bytes > launch.room_bytes) {
            return false;
        }
        unsigned long long found =
            atomicCAS(&launch.state->claims, seen, (*start + bytes) * counts + (seen + 1) % counts);
        if (found == seen) {
            return true;
        }
        seen = found;
    }
}

__device__ uint64_t saved_source(const ScanBuffer &buffer, int moment) {
    return moment == BEFORE_CALL ? (buffer.flags & SCAN_HAS_EARLIER ? buffer.copy : 0)
                                 : (buffer.flags & SCAN_WRITTEN ? buffer.address : 0);
}

// A save is so rare that one block may do it.
__device__ void save(const ScanLaunch &launch) {
    __shared__ uint64_t bytes[SCAN_MOST_BUFFERS], saved_at[SCAN_MOST_BUFFERS][MOMENTS], start;
    __shared__ bool has_room;
    if (threadIdx.x == 0) {
        uint64_t total = 0;
        for (unsigned b = 0; b < launch.buffer_count; b++) {
            bytes[b] = scan_span_bytes(&launch.buffers[b], rows_of(launch.buffers[b]));
            for (int moment = 0; moment < MOMENTS; moment++) {
                saved_at[b][moment] = total;
                total += saved_source(launch.buffers[b], moment) != 0
                             ? (bytes[b] + CHUNK - 1) / CHUNK * CHUNK
                             : 0;
            }
        }
        launch.result->saved_bytes = total;
        launch.result->is_saved = has_room = claim_room(launch, total, &start);
    }
    __syncthreads();
    for (unsigned b = 0; b < launch.buffer_count && has_room; b++) {
        for (int moment = 0; moment < MOMENTS; moment++) {
            uint64_t at = start + saved_at[b][moment];
            if (uint64_t source = saved_source(launch.buffers[b], moment)) {
                copy_bytes(reinterpret_cast<uint64_t>(launch.room) + at, source, bytes[b],
                           threadIdx.x, SCAN_THREADS);
            }
            if (threadIdx.x == 0) {
                launch.result->bytes[b] = bytes[b];
                launch.result->saved_at[b][moment] = at;
            }
        }
    }
}

// The last block to finish does this.
__device__ void publish(const ScanLaunch &launch) {
    __shared__ Totals totals[SCAN_MOST_BUFFERS][MOMENTS];
    __shared__ SaveReason reason;
    using Word = unsigned long long;
    unsigned words = launch.buffer_count * sizeof totals[0] / sizeof(Word);
    for (unsigned i = threadIdx.x; i < words; i += SCAN_THREADS) {
        reinterpret_cast<Word *>(launch.result->totals)[i] = reinterpret_cast<Word *>(totals)[i] =
            atomicExch(reinterpret_cast<Word *>(launch.sums->totals) + i, 0);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        launch.result->reason = reason = reason_to_save(launch, totals);
    }
    __syncthreads();
    if (reason != SAVED_NOT) {
        save(launch);
    }
    __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0) {
        *launch.progress = CALL_SCANNED;
    }
}

__device__ void scan_share_of_block(const ScanLaunch &launch) {
    unsigned b = launch.buffer_count - 1;
    unsigned end = gridDim.x;
    for (; launch.buffers[b].first_block > blockIdx.x; b--) {
        end = launch.buffers[b].first_block;
    }
    const ScanBuffer &buffer = launch.buffers[b];
    uint64_t thread = (blockIdx.x - buffer.first_block) * SCAN_THREADS + threadIdx.x;
    uint64_t threads = (end - buffer.first_block) * SCAN_THREADS;
    uint64_t rows = rows_of(buffer);
    if ((buffer.flags & SCAN_DIGEST) != 0) {
        bool is_result = launch.is_after_call && (buffer.flags & SCAN_WRITTEN) != 0;
        add_totals_of_block(&launch.sums->totals[b][is_result ? AFTER_CALL : BEFORE_CALL],
                            digest(buffer, rows, thread, threads));
    }
    if ((buffer.flags & SCAN_COPY) != 0) {
        uint64_t bytes = scan_span_bytes(&buffer, rows);
        copy_bytes(buffer.copy, buffer.address, bytes, thread, threads);
        if (thread == 0) {
            launch.result->bytes[b] = bytes;
        }
    }
}

} // namespace

// A buffer with no work has the same first block as the next one.
extern "C" __global__ void __launch_bounds__(SCAN_THREADS, 4)
    cudnnlog_scan(const GRID_CONSTANT ScanLaunch launch) {
    __shared__ bool is_last;
    if (launch.is_after_call && blockIdx.x == 0 && threadIdx.x == 0) {
        *launch.progress = CALL_FINISHED;
        __threadfence_system();
    }
    if (launch.buffer_count > 0) {
        scan_share_of_block(launch);
    }
    if (!launch.is_after_call) {
        return;
    }
    if (threadIdx.x == 0) {
        __threadfence();
        is_last = atomicInc(&launch.sums->finished_blocks, gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last) {
        publish(launch);
    }
}
