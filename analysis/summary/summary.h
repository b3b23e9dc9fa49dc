// What the selected calls of a job did.
#pragma once

#include "analysis/summary/host_time.h"
#include "analysis/summary/observations.h"
#include "analysis/summary/ranks.h"
#include "analysis/summary/steps.h"
#include "analysis/summary/tally.h"
#include "analysis/summary/usage.h"

typedef struct {
    Job *job;
    Tally functions;
    Usage usage;
    HostTime host_time;
    TimeSpent time_spent;    // set by summary_finish
    uint64_t without_status; // computing calls whose outcome is not logged
    // Where the log records no status: the last computing calls of each thread.
    VECTOR(CallPlace) suspects;
    Observations observations;
    Ranks ranks;
    Steps steps;
} Summary;

// Empties the summary, and gives the visitor that fills it.
JobVisitor summary_begin(Summary *summary, Job *job);
void summary_finish(Summary *summary);
void summary_free(Summary *summary);

// Adds the operation that a failed set-up call prepares. False if the call does not say.
bool summary_format_prepared(Text *text, const Summary *summary, const Failure *failure);
