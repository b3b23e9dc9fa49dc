// --sweep: makes a step again with every other algorithm or engine.
#pragma once

#include "replay/worker/sweep_plans.h"

void sweep_step(Executor *executor, SweepPlans *plans, Plan *plan, const PlanCursor *cursor);
