// What the selected calls of a job did.
#pragma once

#include "analysis/summary/observations.h"
#include "analysis/summary/ranks.h"
#include "analysis/summary/tally.h"
#include "analysis/summary/usage.h"

typedef struct {
    Job *job;
    Tally functions;
    Usage usage;
    uint64_t without_status; // computing calls whose outcome is not logged
    // Where the log records no status: the last computing calls of each thread.
    VECTOR(CallPlace) suspects;
    Observations observations;
    Ranks ranks;
} Summary;

// Empties the summary, and gives the visitor that fills it.
JobVisitor summary_begin(Summary *summary, Job *job);
void summary_finish(Summary *summary);
void summary_free(Summary *summary);
