// The recipe of a cudnnBackendFinalize that failed in the log.
#pragma once

#include "replay/plan/recipe.h"

// The graph that the thread finalized last has JSON, which says more than the tree of a later
// Finalize. It counts only if it is the same graph, which this tells.
bool finalize_has_graph(const Graph *tree, const Graph *earlier);

bool finalize_recipe_read(RecipeStore *store, const CallValues *values, Recipe *recipe,
                          Error *error);
