// What the rules need to know of a whole log, gathered as it streams by. The selection does not
// count here.
#pragma once

#include "analysis/summary/console_failure.h"
#include "analysis/summary/nan_search.h"
#include "analysis/summary/sender.h"
#include "analysis/summary/value_files.h"
#include "model/job/job.h"

enum { LAST_CALLS_KEPT = 4 };

typedef struct {
    CallPlace place;
    char time[TIME_SIZE];
    const Operation *operation; // NULL unless it computes
} Moment;

// How many descriptors or handles a process holds.
typedef struct {
    int64_t now;
    int64_t at_last_new_problem; // caches fill up for a reason until then
} ObjectCount;

typedef struct {
    ObjectCount descriptors, handles;
    uint64_t computations, computations_since_new_problem;
    Moment last_handle;    // that was made
    Moment last_computed;  // without a sign of failure
    uint64_t last_plan;    // the number of the last execution plan that was finalized
    CallPlace last_search; // for engines, in which some were refused
    uint64_t refusal_line;
    char refusal[240];
} ProcessObservations;

// The calls that had succeeded before a call that failed.
typedef struct {
    Moment same_call; // its `place.thread` is NULL if none had succeeded
    Moment last_computed, last_handle;
} Precedent;

typedef struct {
    CallPlace place; // its thread is NULL if there is no overlap
    char names[2][48];
    uint64_t addresses[2], bytes[2];
    uint64_t computations; // of its process before it
} Overlap;

// A scale or a bias of batch norm that its kernel would read with a misaligned vector load.
typedef struct {
    CallPlace place; // its thread is NULL if there is none
    const char *name;
    uint64_t address;
    uint64_t computations; // of its process before it
} Misalignment;

// To make an empty one, set `job` and zero the rest.
typedef struct {
    Job *job;
    Sender sender;
    Console console;
    ConsoleSuspects console_suspects;
    Overlap overlap;           // the first
    Misalignment misalignment; // the first
    // While the log has shown no status: its last computing calls, in a ring.
    Call last_calls[LAST_CALLS_KEPT];
    uint64_t last_call_count;
    Call last_setter; // likewise: the last call that filled in a descriptor, if none computed after
                      // it
    VECTOR(ProcessObservations *) processes; // by index
    NanSearch nans;
    ValueFiles value_files;

    Map successes, precedents;
    Arena arena;
} Observations;

void observations_add_call(Observations *observations, const Call *call);
// NULL if nothing was kept of that call.
const Precedent *observations_precedent(const Observations *observations, const CallPlace *place);
void observations_free(Observations *observations);
