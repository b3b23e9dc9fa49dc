// Heap allocation and growable arrays. Running out of memory ends the program with a message.
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Zeroed memory for `count` items; release it with free().
void *memory_zeroed(size_t count, size_t item_size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t item_size) __attribute__((returns_nonnull));
// memset to zero, for hot code. For a large struct GCC would inline a much slower `rep stos`.
void memory_clear(void *block, size_t size);

// A zeroed VECTOR is empty. Pushing may move the items.
#define VECTOR(Item)                                                                               \
    struct {                                                                                       \
        Item *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define VECTOR_PUSH(vector, item)                                                                  \
    ((vector)->items = vector_reserve((vector)->items, (vector)->count, &(vector)->capacity,       \
                                      sizeof(*(vector)->items)),                                   \
     (vector)->items[(vector)->count++] = (item))

#define VECTOR_FREE(vector)                                                                        \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

// For VECTOR_PUSH. Both give the items, which may have moved.
void *vector_grow(void *items, size_t *capacity, size_t item_size) __attribute__((returns_nonnull));
__attribute__((returns_nonnull)) static inline void *
vector_reserve(void *items, size_t count, size_t *capacity, size_t item_size) {
    return items != NULL && count < *capacity ? items : vector_grow(items, capacity, item_size);
}
