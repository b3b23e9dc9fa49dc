// Some backward calls read an opaque reserve space in place of the inputs of the calls before them.
// Their reference needs those inputs themselves.
#pragma once

#include "replay/plan/recipe.h"

// Appends those inputs to the recipe's buffers, under the names that they have in the earlier
// calls. The call itself is not given them. The reference is right only if the replay makes the
// calls in `recipe->forward` itself, and fills these buffers as it fills theirs.
void recipe_add_earlier_inputs(Recipe *recipe, Arena *arena);
