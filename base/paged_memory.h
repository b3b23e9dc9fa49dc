// Memory that is mapped from an unlinked file in $TMPDIR. Its pages can be handed back to the
// system at any time, and are read in again when they are touched, so pointers into it stay valid.
#pragma once

#include <stdint.h>

#include "base/memory.h"

typedef struct {
    char *start;
    size_t size;
} Mapping;

// Zeroed, it is empty.
typedef struct PagedMemory {
    VECTOR(Mapping) mappings;
    size_t used; // of the newest mapping
    int file;    // valid once there is a mapping
    uint64_t file_size;
    unsigned uses; // since the last eviction
} PagedMemory;

// `size` has to be a multiple of the alignment that is wanted. Returns NULL if the file cannot be
// made or cannot grow.
void *paged_memory_take(PagedMemory *memory, size_t size);
// Call this for each item that is used. Every so often it takes all pages out of the process's
// resident memory. `memory` may be NULL.
void paged_memory_note_use(PagedMemory *memory);
void paged_memory_free(PagedMemory *memory);
