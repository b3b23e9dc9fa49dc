// Reads the values of a function's arguments, descriptors included, from logged fields.
#pragma once

#include "replay/plan/recipe.h"

// Buffers come out null; recipe_read_arguments fills them in.
bool invocation_read(RecipeStore *store, Recipe *recipe, const ApiFunction *function,
                     const Field *fields, Invocation *invocation, Error *error);
