// Device memory for a replay: one block that every call's buffers are laid out in, and copies of
// the state that backward calls will read.
#pragma once

#include "kernels/fill.h"
#include "replay/device/batch.h"
#include "replay/device/input_cache.h"
#include "replay/device/placed_buffers.h"
#include "replay/device/pressure.h"

typedef struct {
    void *copy;
    uint64_t bytes;
} SavedState;

// Zeroed but for `guarded` and `filler.values`, it is empty.
typedef struct {
    bool guarded; // for checks, there are unused zones round the buffers
    Filler filler;
    Pressure pressure;
    char *allocation, *block;
    uint64_t capacity;
    InputCache cache;
    VECTOR(SavedState) states; // by slot
} DeviceMemory;

// Lays the buffers out as their placements say, and sets `pointers` and `sizes`.
bool device_memory_place(DeviceMemory *memory, Batch *batch, PlacedBuffers *buffers,
                         Attempt *attempt);

// These write into the placed buffers, in order. device_memory_finish_filling has to follow them,
// and reports the first error.
void device_memory_poison(DeviceMemory *memory, const PlacedBuffers *buffers);
void device_memory_fill(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index,
                        const Generator *generator, uint64_t seed);
void device_memory_upload(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index);
void device_memory_load(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index,
                        Slice bytes);
void device_memory_restore_state(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index,
                                 int slot);
bool device_memory_finish_filling(DeviceMemory *memory, Attempt *attempt);

// Returns false, and leaves the slot empty, if there is no memory for the copy.
bool device_memory_keep_state(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index,
                              int slot);
void device_memory_drop_state(DeviceMemory *memory, int slot);
