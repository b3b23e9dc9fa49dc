#include "replay/device/device_memory.h"

#include <cuda_runtime_api.h>

#include "kernels/fill.h"
#include "kernels/scan.h"

enum { GUARD_BYTES = 64 * 1024 };

typedef struct {
    void *copy;
    uint64_t bytes;
    size_t stage; // 0 after a forward call, 1 after the backward call that follows it
} State;

static uint64_t key_of(const CallBuffers *buffers, size_t index) {
    return state_key(buffers->step, buffers->placements.items[index].address);
}

static bool holds_state(const CallBuffers *buffers, size_t index) {
    const Placement *placement = &buffers->placements.items[index];
    return role_is_state(buffers->recipe->buffers[index].role) && !placement->is_null &&
           placement->bytes > 0;
}

static bool reads_state(const CallBuffers *buffers, size_t index) {
    return holds_state(buffers, index) && buffers->recipe->buffers[index].role != ROLE_STATE_OUT;
}

static const State *state_for(const DeviceMemory *memory, const CallBuffers *buffers,
                              size_t index) {
    const State *state = map_get(&memory->states, key_of(buffers, index));
    return state != NULL && state->stage + 1 >= recipe_stage(buffers->recipe) ? state : NULL;
}

bool device_memory_has_state(const DeviceMemory *memory, const CallBuffers *buffers) {
    for (size_t i = 0; i < buffers->placements.count; i++) {
        if (reads_state(buffers, i) && state_for(memory, buffers, i) == NULL) {
            return false;
        }
    }
    return true;
}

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

typedef struct {
    FillJob jobs[FILL_MOST_JOBS];
    size_t count;
    void *stream;
    const Values *values;
    int error;
} Filler;

static void note_error(Filler *filler, int error) {
    filler->error = filler->error != 0 ? filler->error : error;
}

static void flush(Filler *filler) {
    note_error(filler, fill_random(filler->jobs, filler->count, filler->stream));
    filler->count = 0;
}

static void add_random(Filler *filler, FillJob job) {
    bool must_flush = filler->count == FILL_MOST_JOBS;
    for (size_t i = 0; i < filler->count; i++) {
        const char *other = filler->jobs[i].start;
        must_flush |= (char *)job.start < other + filler->jobs[i].bytes &&
                      other < (char *)job.start + job.bytes;
    }
    if (must_flush) {
        flush(filler);
    }
    filler->jobs[filler->count++] = job;
}

static void fill_one(Filler *filler, const Buffer *buffer, const Placement *placement,
                     void *start) {
    const Fill *fill = &buffer->fill;
    if (fill->kind == FILL_RANDOM) {
        // Seeded by the logged address, so that a backward call sees its forward call's input.
        uint64_t seed = placement->address != 0 ? hash_number(0, placement->address)
                                                : hash_slice(0, slice_of(buffer->name));
        const Values *values = filler->values;
        seed += values->seed * 0x9E3779B97F4A7C15ULL;
        if ((values->distribution == VALUES_DEFAULT && values->scale == 1) ||
            number_type(fill->data) == NUMBER_OTHER) {
            add_random(filler, (FillJob){start, placement->bytes, fill->keep, fill->set, seed});
            return;
        }
        unsigned width = fill->data->bits / 8;
        View view = {
            start, number_type(fill->data), width, 1, {(int64_t)(placement->bytes / width)}, {1}};
        flush(filler);
        note_error(filler, fill_distribution(&view, values->distribution, values->scale, seed,
                                             filler->stream));
        return;
    }
    flush(filler);
    if (fill->kind == FILL_RAMP) {
        note_error(filler, fill_ramp(start, buffer->bytes / fill->width, fill->width, fill->first,
                                     fill->step, fill->modulus, filler->stream));
    } else {
        note_error(filler, (int)cudaMemcpyAsync(start, fill->list, buffer->bytes,
                                                cudaMemcpyHostToDevice, filler->stream));
    }
}

static int fill_all(const DeviceMemory *memory, const CallBuffers *buffers) {
    Filler filler = {.stream = buffers->stream, .values = &memory->values};
    if (memory->guarded) {
        note_error(&filler,
                   (int)cudaMemsetAsync(buffers->block, POISON, buffers->bytes, filler.stream));
    }
    size_t count = buffers->placements.count;
    for (int round = 0; round < FILL_ROUNDS; round++) {
        for (size_t i = 0; i < count; i++) {
            const Buffer *buffer = &buffers->recipe->buffers[i];
            const Placement *placement = &buffers->placements.items[i];
            if (fill_round(&buffer->fill) == round && !placement->is_null && placement->bytes > 0) {
                fill_one(&filler, buffer, placement, buffers->pointers.items[i]);
            }
        }
    }
    flush(&filler);
    for (size_t i = 0; i < count; i++) {
        const State *state = reads_state(buffers, i) ? state_for(memory, buffers, i) : NULL;
        uint64_t room = buffers->placements.items[i].bytes;
        if (state != NULL) {
            note_error(&filler, (int)cudaMemcpyAsync(buffers->pointers.items[i], state->copy,
                                                     state->bytes < room ? state->bytes : room,
                                                     cudaMemcpyDeviceToDevice, filler.stream));
        }
    }
    return filler.error;
}

bool device_memory_provide(DeviceMemory *memory, Batch *batch, CallBuffers *buffers,
                           Attempt *attempt) {
    Placements *placements = &buffers->placements;
    uint64_t total = 0;
    if (placements->count == 0) {
        return true;
    }
    if (!layout_place_aligned(placements->items, placements->count, LAYOUT_ALIGNMENT,
                              memory->guarded ? GUARD_BYTES : 0, &total)) {
        return attempt_end(attempt, ATTEMPT_NOT_MADE,
                           "its buffers have more bytes than 64 bits count");
    }
    bool is_filled = false;
    char *cached = batch->always_careful ? NULL
                                         : input_cache_place(&memory->cache, buffers->recipe,
                                                             placements, total, &is_filled);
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
    return is_filled || device_memory_fill(memory, buffers, attempt);
}

bool device_memory_fill(const DeviceMemory *memory, const CallBuffers *buffers, Attempt *attempt) {
    int error = fill_all(memory, buffers);
    return error == 0 || attempt_end(attempt, ATTEMPT_NOT_MADE, "its buffers cannot be filled: %s",
                                     cudaGetErrorString((cudaError_t)error));
}

static void forget(State *state) {
    if (state != NULL) {
        cudaFree(state->copy);
        free(state);
    }
}

// State that there is no room to keep is made again by the call that misses it.
static void keep_copy(DeviceMemory *memory, const CallBuffers *buffers, size_t index) {
    State *state = memory_zeroed(1, sizeof *state);
    state->bytes = buffers->placements.items[index].bytes;
    state->stage = recipe_stage(buffers->recipe);
    pressure_lift(&memory->pressure);
    if (cudaMalloc(&state->copy, state->bytes) != cudaSuccess) {
        cudaGetLastError();
        free(state);
        return;
    }
    cudaMemcpyAsync(state->copy, buffers->pointers.items[index], state->bytes,
                    cudaMemcpyDeviceToDevice, buffers->stream);
    map_put(&memory->states, key_of(buffers, index), state);
}

void device_memory_settle_state(DeviceMemory *memory, const CallBuffers *buffers, bool keep) {
    for (size_t i = 0; i < buffers->placements.count; i++) {
        bool unchanged = buffers->recipe->buffers[i].role == ROLE_STATE_IN;
        if (!holds_state(buffers, i) || (keep && unchanged)) {
            continue;
        }
        forget(map_remove(&memory->states, key_of(buffers, i)));
        if (keep) {
            keep_copy(memory, buffers, i);
        }
    }
}

void call_buffers_free(CallBuffers *buffers) {
    VECTOR_FREE(&buffers->placements);
    VECTOR_FREE(&buffers->pointers);
    VECTOR_FREE(&buffers->sizes);
}
