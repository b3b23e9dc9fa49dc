// How large the buffer of a legacy argument is, and what it is filled with.
#pragma once

#include "replay/plan/recipe.h"

// Sets `bytes` and `fill` from the other arguments of the call.
bool extent_read(RecipeStore *store, const ApiArgument *argument, const Argument *arguments,
                 Buffer *buffer, Error *error);
