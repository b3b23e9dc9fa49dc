// What a recipe needs only if its results are checked. It is made while the call's Computation
// still exists, and only for a plan that asks for it, so a plain replay pays nothing.
#pragma once

#include "replay/protocol/options.h"
#include "replay/reference/builder.h"

typedef struct CheckPlan {
    // What the call has to compute. If it is NULL, `no_reference` says why.
    const Reference *reference;
    const char *no_reference;
    // For a backward call: stores what the forward call would have left in its inputs. It is NULL
    // if there is nothing to store, or else `no_forward` says why.
    const Reference *forward;
    const char *no_forward;
} CheckPlan;

// The hook for a Plan's `recipes.on_recipe`. A call with saved values is always checked.
RecipeHook *check_plan_hook(const ReplayOptions *options);
