#include "replay/checks/block_copy.h"

#include <cuda_runtime_api.h>
#include <unistd.h>

static bool overlaps_another(const Placements *placements, size_t index) {
    for (size_t i = 0; i < placements->count; i++) {
        if (i != index && placements_overlap(&placements->items[i], &placements->items[index])) {
            return true;
        }
    }
    return false;
}

// The gap is a multiple of the alignment, so each buffer is aligned in the copy as in the block. It
// starts within the workspace and ends with it.
static void choose_gap(BlockCopy *copy, const PlacedBuffers *buffers) {
    copy->gap = buffers->bytes;
    copy->gap_bytes = 0;
    for (size_t i = 0; i < buffers->placements.count; i++) {
        const Placement *placement = &buffers->placements.items[i];
        uint64_t bytes = placement->bytes / LAYOUT_ALIGNMENT * LAYOUT_ALIGNMENT;
        if (buffers->recipe->buffers[i].role == ROLE_WORKSPACE && !placement->is_null &&
            bytes > copy->gap_bytes && !overlaps_another(&buffers->placements, i)) {
            copy->gap = placement->offset + placement->bytes - bytes;
            copy->gap_bytes = bytes;
        }
    }
}

// Host memory that a GPU reads cannot be swapped out, so a copy gets at most a third of it.
static int reserve(BlockCopy *copy, uint64_t bytes) {
    if (bytes <= copy->capacity) {
        return 0;
    }
    block_copy_free(copy);
    cudaError_t error = cudaMalloc((void **)&copy->memory, bytes);
    uint64_t host_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    if (error == cudaErrorMemoryAllocation && bytes <= host_bytes / 3) {
        copy->is_on_host = true;
        error = cudaMallocHost((void **)&copy->memory, bytes);
    }
    cudaGetLastError();
    copy->capacity = error == cudaSuccess ? bytes : 0;
    return (int)error;
}

int block_copy_take(BlockCopy *copy, const PlacedBuffers *buffers) {
    choose_gap(copy, buffers);
    uint64_t rest = copy->gap + copy->gap_bytes;
    int error = reserve(copy, buffers->bytes - copy->gap_bytes);
    error = error != 0
                ? error
                : (int)cudaMemcpy(copy->memory, buffers->block, copy->gap, cudaMemcpyDefault);
    return error != 0 ? error
                      : (int)cudaMemcpy(copy->memory + copy->gap, buffers->block + rest,
                                        buffers->bytes - rest, cudaMemcpyDefault);
}

char *block_copy_find(const BlockCopy *copy, const Placement *placement) {
    return placement->offset >= copy->gap + copy->gap_bytes
               ? copy->memory + (placement->offset - copy->gap_bytes)
           : placement->offset + placement->bytes <= copy->gap ? copy->memory + placement->offset
                                                               : NULL;
}

int block_copy_compare(const BlockCopy *copy, const PlacedBuffers *buffers, Hits *hits) {
    uint64_t rest = copy->gap + copy->gap_bytes;
    Hits later = {0};
    int error = compare_bytes(buffers->block, copy->memory, copy->gap, hits);
    if (error == 0 && rest < buffers->bytes) {
        error = compare_bytes(buffers->block + rest, copy->memory + copy->gap,
                              buffers->bytes - rest, &later);
    }
    *hits = (Hits){hits->count + later.count, hits->count > 0 ? hits->first : rest + later.first};
    return error;
}

void block_copy_free(BlockCopy *copy) {
    (copy->is_on_host ? cudaFreeHost : cudaFree)(copy->memory);
    copy->memory = NULL;
    copy->capacity = 0;
    copy->is_on_host = false;
}
