// Decides which computing calls go without marks, and remembers them until a later mark on their
// stream can tell that the GPU has finished them. A mark costs the host and the GPU 2 microseconds
// each, which is too much for a program that makes a call every 50.
#pragma once

#include "record/library/log_file.h"

enum { MOST_UNMARKED_IN_A_ROW = 16, MOST_UNMARKED_STREAMS = 8 };
// After a burst of this many calls, one call is marked in each interval.
enum { MARKED_BURST = 256, MARKED_INTERVAL_MICROSECONDS = 1000 };

// The calls on a stream since its last mark.
typedef struct {
    void *stream;
    uint64_t marked_before; // how many calls had been marked, on any stream, before the first
    size_t count;
    CallNumber calls[MOST_UNMARKED_IN_A_ROW];
} UnmarkedRun;

// A zeroed one is ready for use.
typedef struct {
    double busy_until; // when the whole burst is available again
    UnmarkedRun runs[MOST_UNMARKED_STREAMS];
} UnmarkedCalls;

// Gives false, and does not add the call, if it is to be marked. `now` is in seconds.
bool unmarked_calls_add(UnmarkedCalls *unmarked, void *stream, CallNumber call,
                        uint64_t marked_before, double now);
// Moves the stream's calls into `run`, which stays as it is if there are none.
void unmarked_calls_take(UnmarkedCalls *unmarked, const void *stream, UnmarkedRun *run);
