#include "record/library/unmarked_calls.h"

// Gives the stream's run, or else an empty one, or else NULL.
static UnmarkedRun *find_run(UnmarkedCalls *unmarked, const void *stream) {
    UnmarkedRun *empty = NULL;
    for (UnmarkedRun *run = unmarked->runs; run < unmarked->runs + MOST_UNMARKED_STREAMS; run++) {
        if (run->count > 0 && run->stream == stream) {
            return run;
        }
        empty = empty == NULL && run->count == 0 ? run : empty;
    }
    return empty;
}

bool unmarked_calls_add(UnmarkedCalls *unmarked, void *stream, CallNumber call,
                        uint64_t marked_before, double now) {
    const double interval = MARKED_INTERVAL_MICROSECONDS / 1e6;
    if (unmarked->busy_until < now + (MARKED_BURST - 0.5) * interval) {
        unmarked->busy_until = (unmarked->busy_until > now ? unmarked->busy_until : now) + interval;
        return false;
    }
    UnmarkedRun *run = find_run(unmarked, stream);
    if (run == NULL || run->count == MOST_UNMARKED_IN_A_ROW) {
        return false;
    }
    if (run->count == 0) {
        run->stream = stream;
        run->marked_before = marked_before;
    }
    run->calls[run->count++] = call;
    return true;
}

void unmarked_calls_take(UnmarkedCalls *unmarked, const void *stream, UnmarkedRun *run) {
    UnmarkedRun *found = find_run(unmarked, stream);
    if (found != NULL && found->count > 0) {
        *run = *found;
        found->count = 0;
    }
}
