// Times a call on the GPU, with CUDA events.
#pragma once

#include <stdbool.h>

#include "replay/checks/launch.h"
#include "replay/protocol/measurement.h"

// The median in seconds, and the range of the middle half as a fraction of it. False if a run
// failed.
bool timing_measure(Launch launch, void *stream, double *seconds, double *spread);
// The same for a choice of a sweep, which has just run. It takes fewer runs, and stops as soon as
// the call is clearly slower than `best_seconds`, unless that is 0.
bool timing_measure_trial(Launch launch, void *stream, double best_seconds, Measurement *trial);
