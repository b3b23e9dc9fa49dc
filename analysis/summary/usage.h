// The distinct operations of some calls, and which of them autotuning only tried.
#pragma once

#include "model/job/job.h"

enum { LAST_CALLS_OF_THREAD = 3 };

typedef struct {
    const Operation *operation;
    CallPlace first;
    uint64_t count;
    bool used; // false for a choice that autotuning tried and dropped; set by usage_finish
    // When, in computing calls, it last made a run by itself, and last ended a run of several
    // choices.
    uint64_t ran_alone, ended_tuning;
} OperationUse;

// A run is what a thread does with one problem before it goes on to another.
typedef struct {
    OperationUse *latest;
    bool tuning;                                // the present run has had several choices
    CallPlace last_calls[LAST_CALLS_OF_THREAD]; // oldest first
    size_t last_call_count;
} ThreadUsage;

// Zeroed, it is empty.
typedef struct {
    VECTOR(OperationUse *) operations; // in order of first call
    OperationUse unlisted;             // all that the catalog had no room for
    VECTOR(ThreadUsage *) threads;     // that compute, in order of first call
    uint64_t calls;
    Map by_operation, by_thread;
    Arena arena;
} Usage;

// For a call for which call_computes holds. Gives its operation.
const Operation *usage_add(Usage *usage, const Call *call, Catalog *catalog);
void usage_finish(Usage *usage, const Failures *failures);
void usage_free(Usage *usage);
