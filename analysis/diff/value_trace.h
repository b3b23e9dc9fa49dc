// The digests of one side's computing calls, and where two sides' values part.
//
// Calls are matched by their operation and the hashes of their inputs, and not by their position.
// So autotuning, threads and a longer run do not put the sides out of step.
#pragma once

#include "analysis/summary/usage.h"
#include "model/job/job.h"

// The digests that are kept for all sides together, and for one side. Each takes about 100 bytes.
enum { MOST_TRACED_DIGESTS = 800000, MOST_TRACED_DIGESTS_OF_SIDE = 200000 };

typedef struct TracedCall {
    CallPlace place;
    const OperationUse *use;
    Digests digests;
    uint64_t inputs_key;     // of the problem and the inputs
    uint64_t occurrence_key; // and of how often the side had run those before
    uint64_t occurrences;    // in the first call with an inputs key: how many have it
    bool uses_state;         // such as dropout's or a reserve space, which has no digest
    bool follows_unseen;     // an earlier call of its problem may be missing, or has no digests
} TracedCall;

// Zeroed, it is empty.
typedef struct {
    VECTOR(TracedCall) calls;
    size_t digest_count;
    uint64_t calls_without_digests, calls_past_limit;
    Map names, unseen_problems, by_inputs, by_occurrence;
    Arena arena;
} ValueTrace;

// Takes each computing call while the job visits it. `kept_digests` counts those of all sides.
void value_trace_add(ValueTrace *trace, Job *job, const Call *call, const OperationUse *use,
                     bool after_gap, size_t *kept_digests);
// Leaves out the trials of autotuning. Call it after usage_finish.
void value_trace_finish(ValueTrace *trace);
void value_trace_free(ValueTrace *trace);

// A call of each side; both are NULL if there is no such pair.
typedef struct {
    const TracedCall *calls[2];
} CallPair;

typedef struct {
    uint64_t equal_calls; // with equal inputs and equal outputs
    CallPair outputs;     // the first with equal inputs and other outputs
    CallPair inputs;      // the first with other inputs, if that comes before
} ValueComparison;

// The processes of one job get different data, so only `outputs` is sought unless
// `expects_same_data`.
ValueComparison value_traces_compare(const ValueTrace *a, const ValueTrace *b,
                                     bool expects_same_data);

static inline bool values_differ(const ValueComparison *comparison) {
    return comparison->outputs.calls[0] != NULL || comparison->inputs.calls[0] != NULL;
}

// Whether this digest of the pair's first call differs from what the second call has.
bool digest_differs(const CallPair *pair, const Digest *digest);
