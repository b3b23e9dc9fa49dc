// The recipe of a call that runs an execution plan on a variant pack.
#pragma once

#include "replay/plan/recipe.h"

bool graph_recipe_read(RecipeStore *store, const CallValues *values, Recipe *recipe, Error *error);
