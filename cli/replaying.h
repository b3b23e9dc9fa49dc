// Replays a plan as the arguments ask, for the commands that do so.
#pragma once

#include "cli/command.h"
#include "replay/verdict/results.h"

// Both fill results that have only their plan, and set `error` unless they give EXIT_DONE.
ExitCode replay_on_gpu(const Arguments *arguments, const char *library, Results *results,
                       Error *error);
// For a dry run, or a plan that is all skips.
ExitCode replay_on_paper(Results *results, Error *error);

// The offset of the first step under --free-memory.
bool replay_find_limit_start(const Arguments *arguments, Plan *plan, uint64_t *offset,
                             Error *error);
