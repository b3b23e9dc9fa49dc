// Says where a computing call stands in the step that its process repeats.
#pragma once

#include "analysis/summary/step_pattern.h"
#include "model/job/job.h"

// The calls after this many get no position.
enum { MOST_CALLS_IN_STEPS = 1000000 };

// Zeroed, it is empty.
typedef struct {
    VECTOR(struct ProcessSteps *) processes; // by index
    size_t calls;
    PagedMemory *paged; // of the operations
} Steps;

// Call this for every call of the job, whether or not it is selected.
void steps_add(Steps *steps, const Call *call, Catalog *catalog);
// Call this after the last call has been added. False if the position is not known.
bool steps_position(const Steps *steps, const CallPlace *place, StepPosition *position);
void steps_free(Steps *steps);

// "convolution 17 of 53, backward pass, step 3"
void step_position_format(Text *text, const StepPosition *position);
