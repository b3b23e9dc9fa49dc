// The sizes that reduce --shapes changes, and what each try of them gave.
#pragma once

#include "base/memory.h"
#include "model/values/argument.h"

// What became of a candidate.
typedef enum {
    TRY_FAILS_ALIKE,
    TRY_FAILS_OTHERWISE,
    TRY_PASSES,
    TRY_IMPOSSIBLE, // it could not be written, or not be reissued
    TRY_OUTCOMES,
} TryOutcome;

typedef struct {
    const char *name; // "keys", or "dimension 2 of x"
    const char *tensor;
    size_t dimension;
    int64_t logged, shrunk;
} FreeSize;

typedef struct {
    Integers sizes; // one for each FreeSize
    size_t changed; // the index of the size that the try was about
    TryOutcome outcome;
} TriedSizes;
