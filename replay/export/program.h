// A plan as one C file that needs only cuDNN and the CUDA runtime.
#pragma once

#include <stdio.h>

#include "replay/export/routine.h"

// `path` is where the file will lie, for its build command; or NULL. Counts the calls that the
// program cannot make in `skipped`. False if the plan cannot be read.
bool program_write(FILE *out, Plan *plan, const ExportOptions *options, const char *path,
                   uint64_t *skipped);
