// Turns an operation graph into the descriptors and attributes that make it.
#pragma once

#include "replay/plan/recipe.h"

// Describes tensors, operations, the graph, its engine and the execution plan, in `arena`.
bool backend_plan_build(const Graph *graph, Arena *arena, BackendPlan *plan, Error *error);
