// A copy of a call's block. It leaves out the workspace, which can be several times as large as the
// tensors, and it lies in host memory if the device has no room for it.
#pragma once

#include "kernels/scan.h"
#include "replay/device/placed_buffers.h"

// Zeroed, it is empty.
typedef struct {
    char *memory; // kernels can read it
    uint64_t capacity;
    bool is_on_host;
    uint64_t gap, gap_bytes; // the part of the block that is left out
} BlockCopy;

// The functions that give an int give a cudaError_t.
int block_copy_take(BlockCopy *copy, const PlacedBuffers *buffers);
// Where a buffer starts in the copy, or NULL if it is left out.
char *block_copy_find(const BlockCopy *copy, const Placement *placement);
// Counts the bytes that differ between the copy and the block. `first` is an offset in the block.
int block_copy_compare(const BlockCopy *copy, const PlacedBuffers *buffers, Hits *hits);
void block_copy_free(BlockCopy *copy);
