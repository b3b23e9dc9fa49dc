// Compares a call's result with the reference kernel's.
#pragma once

#include "replay/device/placed_buffers.h"

// Both are fractions of the size of what was summed.
typedef struct {
    double error, tolerance;
} Accuracy;

// For a recipe that has a reference. `before` is a copy of the block from before the call. Adds to
// `faults` if the error is beyond the tolerance, and returns a cudaError_t.
int accuracy_measure(const PlacedBuffers *buffers, char *before, Accuracy *accuracy, Text *faults);
