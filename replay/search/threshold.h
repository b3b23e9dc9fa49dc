// --free-memory search: replays again and again, to find how little memory makes a call fail.
#pragma once

#include "replay/supervisor/supervisor.h"

// Leaves in `results` the replay that best shows the failure, with its `threshold` set.
ReplayEnd threshold_search(Results *results, const ReplayOptions *options, WorkerMain *worker,
                           Error *error);
