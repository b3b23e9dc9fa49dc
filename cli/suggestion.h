// Finds the word that a mistyped one was meant to be.
#pragma once

#include "base/slice.h"

// Zeroed but for `typed`, it has no suggestion yet.
typedef struct {
    Slice typed;
    const char *best;
    size_t distance;
} Suggestion;

// Takes the candidate if it is close, and closer than the best so far.
void suggestion_offer(Suggestion *suggestion, const char *candidate);
