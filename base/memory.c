#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static void *or_exit(void *block) {
    if (block == NULL) {
        fputs("cudnnlog: out of host memory\n", stderr);
        exit(2);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t item_size) {
    return or_exit(calloc(count > 0 ? count : 1, item_size));
}

void *memory_resize(void *block, size_t count, size_t item_size) {
    return or_exit(reallocarray(block, count > 0 ? count : 1, item_size));
}

void memory_clear(void *block, size_t size) {
    memset(block, 0, size);
}

void *vector_grow(void *items, size_t *capacity, size_t item_size) {
    *capacity = *capacity > 0 ? *capacity * 2 : 8;
    return memory_resize(items, *capacity, item_size);
}
