// What `diff --bench` has to time of two sides, and what the times add up to. The timing itself is
// done by a replay.
#pragma once

#include "analysis/diff/side.h"

// Past this many, the operations with the least work are left out.
enum { MOST_TIMED_OPERATIONS = 1000 };

// The first call of one choice that a side used for an operation.
typedef struct TimedCall {
    const OperationUse *use;
    bool is_timed;
    double seconds, spread;
    const char *obstacle; // why it was not timed, or NULL
    struct TimedCall *next;
} TimedCall;

// An operation as the two sides run it. They may run it in different forms, or one may lack it.
typedef struct {
    const SideProblem *entries[2]; // one may be NULL
    // As often as the first side runs it. For an operation of the second side alone, its calls are
    // scaled to the length of the first side's log.
    double calls;
    bool runs_alike; // so it is timed once, on the first side
    TimedCall *timed[2];

    // The rest is set by times_finish.
    double seconds[2];       // for one call
    double noise;            // how far the difference of those two may be off
    bool is_unsteady;        // the runs of one call took very different times
    const TimedCall *failed; // a call that was not timed, or NULL
    size_t failed_side;
} TimedOperation;

// Zeroed, it is empty.
typedef struct {
    const Side *sides[2];
    // After times_finish, the largest difference is first and those that were not timed are last.
    VECTOR(TimedOperation) operations;
    size_t left_out; // past the limit
    Map calls[2];    // each side's TimedCall by the place_key of that call

    // Where the calls ran. The name is empty if none did.
    Device device;
    uint64_t version;

    // The rest is set by times_finish. It counts only the operations that both sides have times
    // for.
    size_t timed_count;
    double calls_in_all, seconds[2], noise;
    Arena arena;
} Times;

// Pairs the operations of the two sides, and lists the calls to time.
void times_start(Times *times, const Side *a, const Side *b);
// NULL if this call of the side need not be timed. The place may be from another reading of its
// log.
static inline TimedCall *times_call(const Times *times, size_t side, const CallPlace *place) {
    return map_get(&times->calls[side], place_key(place));
}
void times_finish(Times *times);
void times_free(Times *times);

// How much longer the second side takes for all calls of the operation.
static inline double timed_difference(const TimedOperation *operation) {
    return (operation->seconds[1] - operation->seconds[0]) * operation->calls;
}

// Whether the difference is larger than what two timings of one call could give.
bool timed_operation_differs(const TimedOperation *operation);
bool times_differ(const Times *times);
// Whether the legacy API chose other engines for one algorithm on the two sides. A replay can set
// only the algorithm.
bool timed_engine_is_free(const TimedOperation *operation);
