// --free-memory: takes up the rest of the device's memory with plain allocations.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"

// Zeroed, it holds nothing.
typedef struct {
    VECTOR(void *) blocks;
    bool applied;
} Pressure;

// Does nothing if it is applied already.
void pressure_apply(Pressure *pressure, uint64_t left_free);
void pressure_lift(Pressure *pressure);
