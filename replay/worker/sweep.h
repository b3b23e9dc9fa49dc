// --sweep: makes a step again with every other algorithm or engine.
#pragma once

#include "replay/worker/executor.h"

void sweep_step(Executor *executor, const PlanCursor *cursor);
