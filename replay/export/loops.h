// Finds the runs that repeat back to back in a sequence, such as the steps of a training loop.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t *prefix_hashes;
    size_t *next_equal;
} LoopFinder;

typedef struct {
    size_t length, rounds;
} Loop;

LoopFinder loop_finder_new(const uint32_t *items, size_t count);
// The loop from `start` that covers most before `end`; it has one round if there is none.
Loop loop_finder_at(const LoopFinder *finder, size_t start, size_t end);
void loop_finder_free(LoopFinder *finder);
