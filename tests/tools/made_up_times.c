// The program, with a replay that needs no GPU. A call takes a nanosecond for each unit of work,
// and three if its choice has no Tensor Cores. A call that failed in the log fails again. The
// spread is $MADE_UP_SPREAD.
#include <stdio.h>

#include "cli/replaying.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(replay_on_gpu) __wrap_replay_on_gpu;

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
ExitCode __wrap_replay_on_gpu(const Arguments *arguments, const char *library, Results *results,
                              Error *error) {
    (void)arguments, (void)library, (void)error;
    results->machine = (Machine){.version = 91900, .device.name = "NVIDIA H200"};
    const char *spread = getenv("MADE_UP_SPREAD");
    PlanCursor cursor = {0};
    while (plan_next(results->plan, &cursor)) {
        const Step *step = &cursor.step;
        Attempt attempt = {0};
        if (step->logged->failed) {
            attempt.kind = ATTEMPT_STATUS;
            snprintf(attempt.status, sizeof attempt.status, "%s", step->logged->status);
        } else if (step->recipe->skip_reason == NULL) {
            const Operation *operation = step->recipe->operation;
            double factor = operation->choice.tensor_cores == TENSOR_CORES_NO ? 3 : 1;
            Measurement timing = {.is_logged = true,
                                  .seconds = factor * operation->problem.work * 1e-9,
                                  .spread = spread != NULL ? strtod(spread, NULL) : 0};
            results_measure(results, &results->timings, step, &timing);
        }
        results_add(results, step, &attempt);
    }
    VECTOR_FREE(&cursor.addresses);
    return EXIT_DONE;
}
