// Turns an operation graph into the descriptors and attributes that make it.
#pragma once

#include "replay/plan/recipe.h"

// Describes tensors, operations, the graph, its engine and the execution plan, in `arena`. With
// `heuristics`, a query of the heuristics takes the place of engine and plan.
bool backend_plan_build(const Graph *graph, bool heuristics, Arena *arena, BackendPlan *plan,
                        Error *error);

// The value of a by-value tensor in its type, or 1 if it is not logged. False for an unusual type.
bool graph_tensor_encode(const GraphTensor *tensor, Scalar *scalar);
