// How often each function was called. A zeroed Tally is empty.
#pragma once

#include "base/memory.h"
#include "model/calls/function.h"

typedef struct {
    const Function *function;
    uint64_t count;
} FunctionCount;

typedef struct {
    VECTOR(FunctionCount *) counts; // in order of first call
    Map by_function;
    uint64_t total, computing;
} Tally;

void tally_add(Tally *tally, const Function *function);
void tally_free(Tally *tally);
