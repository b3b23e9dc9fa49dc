#include "base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/memory.h"

uint64_t hash_slice(uint64_t seed, Slice bytes) {
    return XXH3_64bits_withSeed(bytes.size > 0 ? bytes.data : "", bytes.size, seed);
}

uint64_t hash_number(uint64_t seed, uint64_t number) {
    return XXH3_64bits_withSeed(&number, sizeof number, seed);
}

static void grow(Map *map) {
    Map larger = {.count = map->count, .capacity = map->capacity > 0 ? map->capacity * 2 : 16};
    larger.slots = memory_zeroed(larger.capacity, sizeof(MapSlot));
    for (size_t i = 0; i < map->capacity; i++) {
        if (map->slots[i].value != NULL) {
            *map_find_slot(&larger, map->slots[i].key) = map->slots[i];
        }
    }
    free(map->slots);
    *map = larger;
}

void map_put(Map *map, uint64_t key, void *value) {
    if (map->count * 2 >= map->capacity) {
        grow(map);
    }
    MapSlot *slot = map_find_slot(map, key);
    map->count += slot->value == NULL;
    *slot = (MapSlot){key, value};
}

void *map_remove(Map *map, uint64_t key) {
    void *removed = map_get(map, key);
    if (removed == NULL) {
        return NULL;
    }
    // Later entries of the same run move back, so that no search stops early at the gap.
    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(map_find_slot(map, key) - map->slots);
    for (size_t i = (gap + 1) & mask; map->slots[i].value != NULL; i = (i + 1) & mask) {
        if (((i - map_home_of(map, map->slots[i].key)) & mask) >= ((i - gap) & mask)) {
            map->slots[gap] = map->slots[i];
            gap = i;
        }
    }
    map->slots[gap].value = NULL;
    map->count--;
    return removed;
}

void map_free(Map *map) {
    free(map->slots);
    *map = (Map){0};
}
