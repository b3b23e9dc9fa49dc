// Copies of the calls that a page may have to show in detail, though they did not fail in the log.
// The job keeps those that did.
#pragma once

#include "analysis/summary/observations.h"

// Zeroed, it is empty.
typedef struct {
    // The first call of each operation, which a finding may name or a replay may fail at.
    VECTOR(Call) firsts;
    Map operations; // that have a call in `firsts`
    size_t first_bytes;
    // The thread of the place is NULL while there is no such call.
    Call nan_origin, last_computing;
    Call last_search; // for engines, in which some were refused
} KeptCalls;

// The observations have to have seen the call already.
void kept_calls_add(KeptCalls *kept, const Call *call, const Observations *observations);
// Looks among the job's failures and the observations' calls too. NULL if the call was not kept.
const Call *kept_calls_find(const KeptCalls *kept, const Observations *observations,
                            const CallPlace *place);
void kept_calls_free(KeptCalls *kept);
