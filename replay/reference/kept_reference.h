// Keeps the numbers that a reference program has computed. Another engine's results for the same
// inputs can then be compared without evaluating the program again.
#pragma once

#include "base/memory.h"
#include "kernels/reference/evaluate.h"

typedef struct {
    int output;
    RefTarget target;
} KeptBox;

// Start with one that is zeroed but for its first two members.
typedef struct {
    RefNumber *numbers; // in the processor's memory
    size_t capacity;    // if the numbers do not fit, the program is evaluated every time
    VECTOR(KeptBox) boxes;
    bool is_complete;
} KeptReference;

// The capacity that a program needs.
size_t kept_reference_size(const RefProgram *program);
// Does what ref_compare does. Until kept_reference_forget, the program and the values of its inputs
// have to stay the same, but the buffers may move.
int kept_reference_compare(KeptReference *kept, const RefProgram *program, const RefRun *run,
                           RefComparison *results);
void kept_reference_forget(KeptReference *kept);
