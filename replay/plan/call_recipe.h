// Makes the recipe of a call from its Computation.
#pragma once

#include "model/computation/catalog.h"
#include "replay/plan/recipe.h"

// Never NULL: a call that cannot be reissued gets a recipe with a skip reason.
Recipe *recipe_of_call(RecipeStore *store, Catalog *catalog, const Call *call);
