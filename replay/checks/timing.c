#include "replay/checks/timing.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "kernels/delay.h"

enum {
    WARM_UP_RUNS = 3,
    FEWEST_RUNS = 5,
    MOST_TRIAL_RUNS = 7,
    MOST_RUNS = 21,
    MOST_CALLS_IN_A_RUN = 8
};
// An event takes about 3 us, so short calls share one.
static const double SHORTEST_RUN_MILLISECONDS = 0.4;
static const double SECONDS_IN_ALL = 0.3;

static int by_size(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

// Gives the sorted times of the runs, and what the host took to queue one call.
static bool time_runs(Launch launch, cudaStream_t stream, int runs, int calls, float *milliseconds,
                      double *queueing) {
    cudaEvent_t events[MOST_RUNS + 1];
    int made = 0;
    while (made <= runs && cudaEventCreate(&events[made]) == cudaSuccess) {
        made++;
    }
    bool ok = made > runs &&
              delay_stream((uint64_t)(fmin(2 * runs * calls * *queueing, SECONDS_IN_ALL) * 1e9),
                           stream) == 0;
    double start = clock_seconds();
    for (int i = 0; ok && i <= runs; i++) {
        ok = cudaEventRecord(events[i], stream) == cudaSuccess;
        for (int call = 0; ok && i < runs && call < calls; call++) {
            ok = launch.run(launch.context) == 0;
        }
    }
    *queueing = (clock_seconds() - start) / (runs * calls);
    ok = cudaDeviceSynchronize() == cudaSuccess && ok;
    for (int i = 0; ok && i < runs; i++) {
        ok = cudaEventElapsedTime(&milliseconds[i], events[i], events[i + 1]) == cudaSuccess;
    }
    while (made > 0) {
        cudaEventDestroy(events[--made]);
    }
    qsort(milliseconds, (size_t)runs, sizeof *milliseconds, by_size);
    return ok;
}

// `estimate` is the time of one call in milliseconds.
static bool take_median(Launch launch, void *stream, int most_runs, float estimate, double queueing,
                        double *seconds, double *spread) {
    float milliseconds[MOST_RUNS] = {0};
    int runs = (int)fmax(FEWEST_RUNS, fmin(most_runs, SECONDS_IN_ALL * 1e3 / estimate));
    int calls = (int)fmin(MOST_CALLS_IN_A_RUN, ceil(SHORTEST_RUN_MILLISECONDS / estimate));
    if (!time_runs(launch, stream, runs, calls, milliseconds, &queueing)) {
        return false;
    }
    float median = milliseconds[runs / 2];
    float range = milliseconds[runs * 3 / 4] - milliseconds[runs / 4];
    *seconds = median / 1e3 / calls;
    *spread = median > 0 ? range / median : 0;
    return true;
}

bool timing_measure(Launch launch, void *stream, double *seconds, double *spread) {
    float milliseconds[WARM_UP_RUNS] = {0};
    double queueing = 0;
    return time_runs(launch, stream, WARM_UP_RUNS, 1, milliseconds, &queueing) &&
           take_median(launch, stream, MOST_RUNS, milliseconds[0], queueing, seconds, spread);
}

// A single run may include the host's time to launch it, and each run includes an event. So a call
// is clearly slow only beyond a margin.
bool timing_measure_trial(Launch launch, void *stream, double best_seconds, Measurement *trial) {
    static const struct {
        int runs;
        double factor, margin;
    } stages[] = {{1, 2, 1e-3}, {WARM_UP_RUNS, 1.5, 5e-6}};
    float milliseconds[WARM_UP_RUNS] = {0};
    double queueing = 0;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        if (!time_runs(launch, stream, stages[i].runs, 1, milliseconds, &queueing)) {
            return false;
        }
        trial->seconds = milliseconds[0] / 1e3;
        trial->is_rough =
            best_seconds > 0 && trial->seconds > stages[i].factor * best_seconds + stages[i].margin;
        if (trial->is_rough) {
            return true;
        }
    }
    return take_median(launch, stream, MOST_TRIAL_RUNS, milliseconds[0], queueing, &trial->seconds,
                       &trial->spread);
}
