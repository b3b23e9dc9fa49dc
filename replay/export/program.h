// A plan as one C file that needs only cuDNN and the CUDA runtime.
#pragma once

#include <stdio.h>

#include "replay/plan/plan.h"
#include "replay/protocol/options.h"

typedef struct {
    ReplayOptions replay; // only `strict`, `values` and the limit on memory may be set
    bool all_calls;       // set-up calls and queries are kept too
} ExportOptions;

// `path` is where the file will lie, for its build command; or NULL. Counts the calls that the
// program cannot make in `skipped`. Returns false, with the plan's error set, if a temporary file
// fails.
bool program_write(FILE *out, Plan *plan, const ExportOptions *options, const char *path,
                   uint64_t *skipped);
