// Finds the steps and passes in the computing calls of one process. A log does not mark them, so
// they are inferred; docs/commands.md says how.
#pragma once

#include "base/paged_memory.h"
#include "model/computation/operation.h"

typedef struct {
    const Operation *operation;
    uint32_t number;
    uint16_t thread; // its index in the job
    bool failed, after_gap;
} StepCall;

typedef enum { PASS_NONE, PASS_FORWARD, PASS_BACKWARD } Pass;

typedef struct {
    const char *kind;
    uint32_t index; // among the operations of its family in the pass, from 1; or 0 if not known
    uint32_t total; // of those; or 0 if not known
    uint32_t step;  // from 1; or 0 if not known
    uint8_t pass;   // a Pass
    bool is_trial;
} StepPosition;

// Fills a zeroed position for each call. Only the first call may follow a gap.
void step_pattern_place(const StepCall *calls, size_t count, PagedMemory *paged,
                        StepPosition *positions);

// The family of a kind: "convolution" for "convolution_backward_data".
Slice kind_without_direction(const char *kind);
// NULL for PASS_NONE.
const char *pass_name(Pass pass);
