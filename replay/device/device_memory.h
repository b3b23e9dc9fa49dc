// Device memory for a replay: one block that every call's buffers are laid out in, and copies of
// the state that backward calls will read.
#pragma once

#include "replay/device/batch.h"
#include "replay/device/input_cache.h"
#include "replay/device/pressure.h"
#include "replay/plan/plan.h"
#include "replay/protocol/options.h"

// Zeroed but for its first two members, it is empty.
typedef struct {
    Values values;
    bool guarded; // for checks: all that is not filled is poisoned, with zones round the buffers
    Pressure pressure;
    char *allocation, *block;
    uint64_t capacity;
    InputCache cache;
    Map states;
} DeviceMemory;

// The buffers of one call, by their index in its recipe.
typedef struct {
    const Step *step;
    const Recipe *recipe;
    Placements placements;
    VECTOR(void *) pointers;
    VECTOR(uint64_t) sizes;
    void *stream;
    char *block; // that they lie in
    uint64_t bytes;
} CallBuffers;

// Whether the state that the call reads was made by the calls that should come before it.
bool device_memory_has_state(const DeviceMemory *memory, const CallBuffers *buffers);
// Lays the buffers out, sets `pointers` and `sizes`, and fills them.
bool device_memory_provide(DeviceMemory *memory, Batch *batch, CallBuffers *buffers,
                           Attempt *attempt);
// Fills them again, in the same way.
bool device_memory_fill(const DeviceMemory *memory, const CallBuffers *buffers, Attempt *attempt);
// After the call: keeps the state in its buffers, or forgets it.
void device_memory_settle_state(DeviceMemory *memory, const CallBuffers *buffers, bool keep);

void call_buffers_free(CallBuffers *buffers);
