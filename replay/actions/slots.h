// Numbers for handles and for copies of state. The lowest free number is always taken, so that
// every round of a training loop uses the same ones.
#pragma once

#include <stdbool.h>

#include "base/memory.h"

enum { NO_SLOT = -1 };

// Zeroed, it is empty. `taken.count` is the most slots that have been in use at one time.
typedef struct {
    VECTOR(bool) taken;
    size_t lowest_free; // no slot below this one is free
} Slots;

int slots_take(Slots *slots);
void slots_release(Slots *slots, int slot);
void slots_free(Slots *slots);
