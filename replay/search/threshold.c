#include "replay/search/threshold.h"

// The driver hands out memory in pages of this size.
enum { PAGE = 2 * 1024 * 1024, FIRST_GUESS = 16 * PAGE };

// A replay that reproduces the log's failure is kept before one that only fails.
static bool fails_with(Results *kept, ReplayOptions options, uint64_t free_memory,
                       WorkerMain *worker, ReplayEnd *end, Error *error) {
    Results results = {.plan = kept->plan};
    options.limits_memory = true;
    options.free_memory = free_memory;
    *end = supervisor_run(&results, &options, worker, NULL, error);
    bool fails = results_have_failure(&results);
    if (free_memory == 0 || (fails && (results_verdict(kept) != VERDICT_REPRODUCED ||
                                       results_verdict(&results) == VERDICT_REPRODUCED))) {
        results_free(kept);
        *kept = results;
    } else {
        results_free(&results);
    }
    return fails;
}

ReplayEnd threshold_search(Results *results, const ReplayOptions *options, WorkerMain *worker,
                           Error *error) {
    ReplayOptions unlimited = *options;
    unlimited.limits_memory = false;
    ReplayEnd end = supervisor_run(results, &unlimited, worker, NULL, error);
    if (end != REPLAY_RAN || results_have_failure(results)) {
        results->threshold.kind = THRESHOLD_FAILS_ANYWAY;
        return end;
    }
    if (!fails_with(results, *options, 0, worker, &end, error)) {
        results->threshold.kind = THRESHOLD_NEVER_FAILS;
        return end;
    }
    uint64_t fails = 0;
    uint64_t passes = FIRST_GUESS;
    while (end == REPLAY_RAN && passes < results->machine.device.memory &&
           fails_with(results, *options, passes, worker, &end, error)) {
        fails = passes;
        passes *= 4;
    }
    while (end == REPLAY_RAN && passes - fails > PAGE && passes - fails > passes / 64) {
        uint64_t middle = (fails + passes) / 2 / PAGE * PAGE;
        *(fails_with(results, *options, middle, worker, &end, error) ? &fails : &passes) = middle;
    }
    results->threshold = (Threshold){THRESHOLD_FOUND, fails, passes};
    return end;
}
