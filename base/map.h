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

// NULL when the key is absent.
void *map_get(const Map *map, uint64_t key);
// Adds or replaces. The value must not be NULL, and stays the caller's.
void map_put(Map *map, uint64_t key, void *value);
// Returns the value that was there, or NULL.
void *map_remove(Map *map, uint64_t key);
void map_free(Map *map);
