// The recipe of a call whose row lists its arguments.
#pragma once

#include "model/computation/computation.h"
#include "replay/plan/recipe.h"

bool legacy_recipe_read(RecipeStore *store, const Computation *computation, Recipe *recipe,
                        Error *error);
