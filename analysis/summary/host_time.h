// Where the host's time went, as far as the times of the records tell. Calls return before their
// kernels end, so none of this is the GPU's time. docs/findings.md has the method.
#pragma once

#include "analysis/summary/usage.h"

enum { STEPS_KEPT = 256 };

// All times are in seconds.
typedef struct {
    const LogProcess *process;
    double span;       // from its first record to its last
    double planning;   // in the calls that search for engines and build plans
    double autotuning; // in trials, without building their plans
    uint64_t plans;

    // The plans for layers that had run before, and the time from the first computing call on.
    double replanning, running;
    uint64_t replans;
    CallPlace first_replanned;
    bool replans_attention;

    // The median of the last steps. A step of training runs from one forward pass to the next.
    // Without backward calls, this is the time after which the first operation comes again.
    double step;
    uint64_t steps;
    bool trains;
} TimeSpent;

// Zeroed, it is empty.
typedef struct {
    VECTOR(struct ProcessClock *) processes; // by index; NULL if it has no call with a time
    VECTOR(struct ThreadClock) threads;
    Map layers, trials;
    Arena arena;
} HostTime;

void host_time_add(HostTime *time, const Call *call, Catalog *catalog);
// That of the process which spent longest on plans and trials. Its `process` is NULL if the log has
// no times. `usage` has to be finished.
TimeSpent host_time_spent(const HostTime *time, const Usage *usage);
void host_time_free(HostTime *time);
