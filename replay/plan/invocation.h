// Reads the values of a function's arguments, descriptors included, from its typed arguments.
#pragma once

#include "replay/plan/recipe.h"

// Buffers come out null, and the caller fills them in.
bool invocation_read(RecipeStore *store, Recipe *recipe, const ApiFunction *function,
                     const Argument *fields, Invocation *invocation, Error *error);
