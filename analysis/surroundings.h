// The calls round a failure. Which failed call is one shows only at the end, so each gets a window.
#pragma once

#include "model/job.h"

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
} Surroundings;

void surroundings_add(Surroundings *surroundings, const Call *call, OperationCatalog *catalog);
// NULL if the call was not added, or no room was left.
const Window *surroundings_of(const Surroundings *surroundings, const CallPlace *failed);
Window surroundings_of_end(const Surroundings *surroundings);
void surroundings_free(Surroundings *surroundings);
