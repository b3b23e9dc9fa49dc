#include "replay/device/device_memory.h"

#include <cuda_runtime_api.h>

#include "kernels/scan.h"

enum { GUARD_BYTES = 64 * 1024 };

static bool reserve(DeviceMemory *memory, Batch *batch, uint64_t bytes, Attempt *attempt) {
    if (bytes <= memory->capacity) {
        return true;
    }
    batch_wait(batch);
    cudaFree(memory->allocation);
    pressure_lift(&memory->pressure);
    memory->capacity = 0;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    if (bytes > free_bytes ||
        cudaMalloc((void **)&memory->allocation, bytes + LAYOUT_ALIGNMENT) != cudaSuccess) {
        memory->allocation = NULL;
        return attempt_end(attempt, ATTEMPT_NOT_MADE,
                           "it needs %s of device memory, and this GPU has %s free of %s",
                           figure_bytes(bytes).text, figure_bytes(free_bytes).text,
                           figure_bytes(total_bytes).text);
    }
    memory->block = memory->allocation + (0 - (uintptr_t)memory->allocation) % LAYOUT_ALIGNMENT;
    memory->capacity = bytes;
    return true;
}

bool device_memory_place(DeviceMemory *memory, Batch *batch, PlacedBuffers *buffers,
                         Attempt *attempt) {
    Placements *placements = &buffers->placements;
    uint64_t total = 0;
    if (!layout_place_aligned(placements->items, placements->count, LAYOUT_ALIGNMENT,
                              memory->guarded ? GUARD_BYTES : 0, &total)) {
        return attempt_end(attempt, ATTEMPT_NOT_MADE,
                           "its buffers have more bytes than 64 bits count");
    }
    char *cached = batch->waits_for_every_step
                       ? NULL
                       : input_cache_place(&memory->cache, buffers->recipe, placements, total,
                                           &buffers->is_filled);
    if (cached == NULL && !reserve(memory, batch, total, attempt)) {
        return false;
    }
    buffers->block = cached != NULL ? cached : memory->block;
    for (size_t i = 0; i < placements->count; i++) {
        const Placement *placement = &placements->items[i];
        VECTOR_PUSH(&buffers->pointers,
                    placement->is_null ? NULL : buffers->block + placement->offset);
        VECTOR_PUSH(&buffers->sizes, placement->bytes);
    }
    batch_will_launch(batch, buffers->stream, total);
    buffers->bytes = total;
    memory->filler.stream = buffers->stream;
    return true;
}

static void note_error(Filler *filler, cudaError_t error) {
    filler->error = filler->error != 0 ? filler->error : (int)error;
}

void device_memory_poison(DeviceMemory *memory, const PlacedBuffers *buffers) {
    filler_flush(&memory->filler);
    note_error(&memory->filler,
               cudaMemsetAsync(buffers->block, POISON, buffers->bytes, buffers->stream));
}

void device_memory_fill(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index,
                        const Generator *generator, uint64_t seed) {
    if (!buffers->is_filled && buffers->pointers.items[index] != NULL) {
        filler_add(&memory->filler, buffers->pointers.items[index], buffers->sizes.items[index],
                   generator, seed);
    }
}

static void copy_in(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index,
                    const void *from, uint64_t bytes) {
    if (!buffers->is_filled && buffers->pointers.items[index] != NULL && bytes > 0) {
        filler_flush(&memory->filler);
        note_error(&memory->filler, cudaMemcpyAsync(buffers->pointers.items[index], from, bytes,
                                                    cudaMemcpyDefault, buffers->stream));
    }
}

void device_memory_upload(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index) {
    const Buffer *buffer = &buffers->recipe->buffers[index];
    copy_in(memory, buffers, index, buffer->fill.list, buffer->bytes);
}

void device_memory_load(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index,
                        Slice bytes) {
    copy_in(memory, buffers, index, bytes.data, bytes.size);
}

static SavedState *state_in(DeviceMemory *memory, int slot) {
    while (memory->states.count <= (size_t)slot) {
        VECTOR_PUSH(&memory->states, (SavedState){0});
    }
    return &memory->states.items[slot];
}

void device_memory_restore_state(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index,
                                 int slot) {
    const SavedState *state = state_in(memory, slot);
    uint64_t room = buffers->sizes.items[index];
    copy_in(memory, buffers, index, state->copy, state->bytes < room ? state->bytes : room);
}

bool device_memory_finish_filling(DeviceMemory *memory, Attempt *attempt) {
    int error = filler_flush(&memory->filler);
    memory->filler.error = 0;
    return error == 0 || attempt_end(attempt, ATTEMPT_NOT_MADE, "its buffers cannot be filled: %s",
                                     cudaGetErrorString((cudaError_t)error));
}

void device_memory_drop_state(DeviceMemory *memory, int slot) {
    SavedState *state = state_in(memory, slot);
    if (state->copy != NULL) {
        cudaFree(state->copy);
    }
    *state = (SavedState){0};
}

bool device_memory_keep_state(DeviceMemory *memory, const PlacedBuffers *buffers, size_t index,
                              int slot) {
    device_memory_drop_state(memory, slot);
    SavedState state = {.bytes = buffers->sizes.items[index]};
    if (buffers->pointers.items[index] == NULL || state.bytes == 0) {
        return true;
    }
    pressure_lift(&memory->pressure);
    if (cudaMalloc(&state.copy, state.bytes) != cudaSuccess) {
        cudaGetLastError();
        return false;
    }
    cudaMemcpyAsync(state.copy, buffers->pointers.items[index], state.bytes,
                    cudaMemcpyDeviceToDevice, buffers->stream);
    *state_in(memory, slot) = state;
    return true;
}
