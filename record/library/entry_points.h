// What an entry point outside entry_points.c needs.
#pragma once

#include "record/library/intercept.h"

// Where a linked function goes when it is called from `caller`. NULL if no cuDNN has it.
const Target *entry_target(FunctionIndex function, const void *caller);
// The target may be NULL.
int entry_call(const Target *target, const CallArguments *arguments);

// Counts the program's calls, on all threads.
extern _Atomic uint64_t entry_call_count __attribute__((visibility("hidden")));
