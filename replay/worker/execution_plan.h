// Builds the execution plan for a call of the graph API.
#pragma once

#include "kernels/reference/program.h"
#include "replay/cudnn/backend.h"

typedef struct {
    Backend backend;
    void *plan;      // NULL if it cannot be built
    Attempt refusal; // then, why
    Text adaptation;
    uint64_t workspace;
    RefNotes notes;
} ExecutionPlan;

typedef struct {
    const Recipe *recipe;
    const EngineConfig *config; // NULL for the logged one
    bool failed_in_log;         // it is false for a choice of a sweep
    bool may_change_engine;
} PlanRequest;

// Threads may call it at the same time, each with a Library and a handle of its own.
ExecutionPlan *execution_plan_build(Library *library, void *handle, const PlanRequest *request);
void execution_plan_free(ExecutionPlan *built);
