// Lists the engines that a sweep tries, and builds their execution plans on several cores. That is
// done for several steps at once, so that no core waits for one plan that is slow to compile.
#pragma once

#include "replay/sweep/choices.h"
#include "replay/worker/execution_plan.h"
#include "replay/worker/executor.h"

typedef struct {
    ExecutionPlan *plan; // NULL if its trial has to build it
    // The result that it shares with the same choice of other steps, or NULL. Its `choice` is empty
    // until one of them has run.
    Measurement *shared;
    bool is_repeat; // an earlier step has the same choice
} PreparedChoice;

typedef struct {
    uint64_t offset; // of the step
    const Recipe *recipe;
    EngineChoices choices;
    PreparedChoice *prepared; // one for each choice
} StepPlans;

enum { MOST_BUILDERS = 16 };

// Start with one that is zeroed but for its first member.
typedef struct {
    size_t steps_to_sweep;
    VECTOR(StepPlans) steps;
    void *handles[MOST_BUILDERS]; // one for each thread; they outlive the plans
    Map shared;                   // by engine_choice_key
    Arena arena;
} SweepPlans;

// NULL if the step is not among those that are prepared.
StepPlans *sweep_plans_find(SweepPlans *plans, uint64_t offset);
// Replaces the prepared steps with the step at `offset` and the next few.
void sweep_plans_build_ahead(SweepPlans *plans, Executor *executor, Plan *plan, uint64_t offset);
// Replaces them with this step alone, and builds no plan.
void sweep_plans_list(SweepPlans *plans, Executor *executor, const PlanCursor *cursor);
