// What the selected calls of a job did.
#pragma once

#include "analysis/tally.h"
#include "model/job.h"

enum { SUSPECTS_PER_THREAD = 3 };

typedef struct {
    const Operation *operation;
    CallPlace first;
    uint64_t count;
    bool used; // false for a choice that autotuning tried and dropped
} OperationUse;

typedef struct {
    CallPlace place;
    const Operation *operation;
} Suspect;

typedef struct {
    OperationUse *latest;
    Suspect last_calls[SUSPECTS_PER_THREAD]; // oldest first
    size_t last_call_count;
} ThreadSummary;

typedef struct {
    Job *job;
    Tally functions;
    VECTOR(OperationUse *) operations; // in order of first call
    OperationUse unlisted;             // all that the catalog had no room for
    uint64_t without_status;           // computing calls whose outcome is not logged
    // Where the log records no status: the last computing calls of each thread.
    VECTOR(Suspect) suspects;

    VECTOR(ThreadSummary) threads;
    Map by_operation;
} Summary;

// Start with a Summary that is zeroed but for `job`; this is the job's visitor.
bool summary_add_call(void *summary, const Call *call);
void summary_finish(Summary *summary);
void summary_free(Summary *summary);
