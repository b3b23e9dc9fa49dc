// Makes one step of a plan, by carrying out the actions of replay/actions/step_actions.h.
#pragma once

#include "replay/worker/executor.h"

// Sets the attempt if the step's own call fails.
void step_make(Executor *executor, const PlanCursor *cursor, Attempt *attempt);
