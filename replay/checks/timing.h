// Times a call on the GPU, with CUDA events.
#pragma once

#include <stdbool.h>

#include "replay/checks/launch.h"

// The median in seconds, and the range of the middle half as a fraction of it. False if a run
// failed.
bool timing_measure(Launch launch, void *stream, double *seconds, double *spread);
