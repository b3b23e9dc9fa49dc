// The recipe of a cudnnBackendFinalize that failed in the log.
#pragma once

#include "replay/plan/recipe.h"

bool finalize_recipe_read(RecipeStore *store, const CallValues *values, Recipe *recipe,
                          Error *error);
