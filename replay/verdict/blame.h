// Whether cuDNN or the inputs are to blame for a failure on the sender's values.
#pragma once

#include "replay/plan/plan.h"
#include "replay/protocol/attempt.h"

void blame_set(Blame *blame, Culprit culprit, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// NULL if the call had no saved values that bear on its failure.
const Blame *blame_of_call(const Step *step, const Attempt *attempt, Arena *arena);
