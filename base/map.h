// 64-bit hashes, and a map from 64-bit keys to pointers. A zeroed Map is empty.
#pragma once

#include "base/slice.h"

uint64_t hash_slice(uint64_t seed, Slice bytes);
uint64_t hash_number(uint64_t seed, uint64_t number);

typedef struct {
    uint64_t key;
    void *value; // NULL in a free slot
} MapSlot;

typedef struct {
    MapSlot *slots;
    size_t count, capacity;
} Map;

// These two are for map_get and map.c, and need a map that has slots.
static inline size_t map_home_of(const Map *map, uint64_t key) {
    // Keys may be pointers or small numbers; multiplying spreads them over the high bits.
    return key * 0x9e3779b97f4a7c15 >> (64 - __builtin_ctzll(map->capacity));
}

static inline MapSlot *map_find_slot(const Map *map, uint64_t key) {
    size_t index = map_home_of(map, key);
    while (map->slots[index].value != NULL && map->slots[index].key != key) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->slots[index];
}

// Gives NULL when the key is absent.
static inline void *map_get(const Map *map, uint64_t key) {
    return map->count > 0 ? map_find_slot(map, key)->value : NULL;
}

// Adds or replaces. The value must not be NULL, and stays the caller's.
void map_put(Map *map, uint64_t key, void *value);
// Returns the value that was there, or NULL.
void *map_remove(Map *map, uint64_t key);
void map_free(Map *map);
