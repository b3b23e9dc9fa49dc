// The facts of the environment that a comparison looks at.
#pragma once

#include "analysis/diff/side.h"

typedef enum {
    FACT_CUDNN,
    FACT_GPU,
    FACT_CAPABILITY,
    FACT_MULTIPROCESSORS,
    FACT_MEMORY,
    FACT_DRIVER,
    FACT_TF32_OVERRIDE,
    // Only a recording has these.
    FACT_DRIVER_VERSION,
    FACT_CUDNN_LIBRARY,
    FACT_RUNTIME_LIBRARY,
    FACT_CUBLAS_LIBRARY,
    FACT_NVRTC_LIBRARY,
    FACT_ENDING,
    FACT_COUNT,
} MachineFact;

// Equal texts for equal facts; NULL for those that the side did not log.
typedef struct {
    const char *facts[FACT_COUNT];
} Machine;

Machine machine_of(const Side *side, Arena *arena);
bool machines_differ_in(const Machine *a, const Machine *b, MachineFact fact);

const char *fact_key(MachineFact fact);
const char *fact_title(MachineFact fact);
