// What a recipe's buffers hold under each of the data sets of replay/data/.
#pragma once

#include "model/computation/computation.h"
#include "replay/data/data_sets.h"
#include "replay/plan/recipe.h"

// Chooses the data of a computing call's recipe, and of the forward calls and translations that
// are derived from it.
void recipe_choose_data(RecipeStore *store, const Computation *computation, Recipe *recipe);

// Whether the set changes any of the recipe's buffers, or those of the forward call that makes its
// state. DATA_MILD suits every recipe.
bool recipe_suits(const Recipe *recipe, DataSet set);

// What a buffer gets under the set. That is the buffer's own fill wherever the set has nothing for
// it, and a list is never made by a set. Pass the result to fill_round and fill_generator. A set
// never chooses what a forward call would have produced, such as attention's O and stats.
Fill recipe_fill(const Recipe *recipe, size_t buffer, DataSet set);
// Like recipe_fill, but an input that the forward call also has gets the same data as there.
Fill recipe_shared_fill(const Recipe *recipe, size_t index, DataSet data);

// The data follows from the buffer's name and not from its address, so a call gets the same data in
// any log. A backward call has to see the inputs from which its state was made, so it uses the name
// that the buffer has in the forward call.
uint64_t recipe_buffer_seed(const Recipe *recipe, const Buffer *buffer);
uint64_t name_seed(const char *name);
