#include "replay/device/input_cache.h"

#include <cuda_runtime_api.h>

#include "replay/plan/saved_call.h"

enum { INPUT_CACHE_BYTES = 32 * 1024 * 1024, LARGEST_CALL = 2 * 1024 * 1024 };

static bool leaves_inputs_alone(const Recipe *recipe, const Placement *placements) {
    for (size_t i = 0; i < recipe->buffer_count; i++) {
        const Buffer *buffer = &recipe->buffers[i];
        const Placement *written = &placements[i];
        if (buffer->role == ROLE_INPUT || written->is_null) {
            continue;
        }
        if (buffer->fill.kind != FILL_NOTHING ||
            (buffer->role != ROLE_OUTPUT && buffer->role != ROLE_WORKSPACE)) {
            return false;
        }
        for (size_t k = 0; k < recipe->buffer_count; k++) {
            if (recipe->buffers[k].role == ROLE_INPUT &&
                placements_overlap(&placements[k], written)) {
                return false;
            }
        }
    }
    return true;
}

char *input_cache_place(InputCache *cache, const Recipe *recipe, const Placements *placements,
                        uint64_t bytes, bool *is_filled) {
    *is_filled = false;
    if (bytes > LARGEST_CALL || recipe->function->class != CALL_COMPUTE ||
        recipe_has_saved_data(recipe) || !leaves_inputs_alone(recipe, placements->items)) {
        return NULL;
    }
    uint64_t key = (uintptr_t)recipe;
    for (size_t i = 0; i < placements->count; i++) {
        const Placement *placement = &placements->items[i];
        key = hash_number(hash_number(key, placement->bytes), placement->offset);
    }
    char *place = map_get(&cache->places, key);
    if (place != NULL) {
        *is_filled = true;
        return place;
    }
    if (cache->allocation == NULL &&
        cudaMalloc((void **)&cache->allocation, INPUT_CACHE_BYTES + LAYOUT_ALIGNMENT) !=
            cudaSuccess) {
        cudaGetLastError();
        cache->allocation = NULL;
        return NULL;
    }
    if (cache->used + bytes > INPUT_CACHE_BYTES) {
        map_free(&cache->places);
        cache->used = 0;
    }
    place = cache->allocation + (0 - (uintptr_t)cache->allocation) % LAYOUT_ALIGNMENT + cache->used;
    cache->used += (bytes / LAYOUT_ALIGNMENT + 1) * LAYOUT_ALIGNMENT;
    map_put(&cache->places, key, place);
    return place;
}
