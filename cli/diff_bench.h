// `diff --bench`: replays the choices of two logs on this GPU, and times them.
#pragma once

#include "analysis/diff/times.h"
#include "cli/command.h"

// Times the two sides with these indices. Sets `error` unless it gives EXIT_DONE.
ExitCode diff_bench(const Arguments *arguments, const Sides *sides, const size_t members[2],
                    Times *times, Error *error);
