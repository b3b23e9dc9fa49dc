// An append-only run of bytes that stays in memory while it is small and then spills to an
// unlinked file in $TMPDIR. A forked child can read it. A zeroed Spool is empty.
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef struct {
    size_t memory_limit; // of the bytes that stay in memory; 0 for 1 MiB
    Text tail;
    uint64_t spilled;
    int file; // valid once `spilled` is not 0
    Text window;
    uint64_t window_offset;
} Spool;

static inline uint64_t spool_size(const Spool *spool) {
    return spool->spilled + spool->tail.size;
}

bool spool_append(Spool *spool, const void *bytes, size_t size, Error *error);
// Reading and overwriting take a range that lies inside what one spool_append wrote.
bool spool_read(Spool *spool, uint64_t offset, void *bytes, size_t size, Error *error);
bool spool_overwrite(Spool *spool, uint64_t offset, const void *bytes, size_t size, Error *error);
// Empties the spool, and keeps its memory.
void spool_clear(Spool *spool);
void spool_free(Spool *spool);
