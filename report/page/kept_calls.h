// Copies of the calls that a page may have to show in detail, though they did not fail in the log.
// The job keeps those that did.
#pragma once

#include "analysis/summary/nan_search.h"

// Zeroed, it is empty.
typedef struct {
    // Whether to keep the first call of each operation, at which a replay may find a fault.
    bool keeps_firsts;
    VECTOR(Call) firsts;
    Map operations; // that have a call in `firsts`
    size_t first_bytes;
    Call nan_origin, last_computing; // the thread of the place is NULL while there is none
} KeptCalls;

// `nans` has to have seen the call already.
void kept_calls_add(KeptCalls *kept, const Call *call, Catalog *catalog, const NanSearch *nans);
// Looks among the job's failures too. NULL if the call was not kept.
const Call *kept_calls_find(const KeptCalls *kept, const Job *job, const CallPlace *place);
void kept_calls_free(KeptCalls *kept);
