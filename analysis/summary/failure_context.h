// Keeps the calls before and after a failure. Whether a failed call was only a probe is known only
// at the end of the log, so each failed call gets a window of calls.
#pragma once

#include "model/job/job.h"

enum { CALLS_BEFORE = 8, COMPUTING_CALLS_BEFORE = 6, CALLS_AFTER = 5 };

typedef struct {
    CallPlace place;
    const Operation *operation; // or NULL
    bool failed;
    uint64_t order;
} Neighbour;

// In log order: the last computing calls, the last calls of any kind, the call, and those after it.
typedef struct {
    Neighbour calls[COMPUTING_CALLS_BEFORE + CALLS_BEFORE + CALLS_AFTER];
    size_t count, still_wanted;
} Window;

// Zeroed, it is empty.
typedef struct {
    Neighbour recent[CALLS_BEFORE], recent_computing[COMPUTING_CALLS_BEFORE]; // rings
    uint64_t calls, computing_calls;
    Window *open[CALLS_AFTER];
    size_t kept[2]; // windows of calls that cannot be probes, and of those that may
    Map by_place;
    Arena arena;
} FailureContext;

void failure_context_add(FailureContext *failure_context, const Call *call, Catalog *catalog);
// NULL if the call was not added, or no room was left.
const Window *failure_context_of(const FailureContext *failure_context, const CallPlace *failed);
Window failure_context_of_end(const FailureContext *failure_context);
void failure_context_free(FailureContext *failure_context);
