#include "replay/plan/recipe.h"

#include "base/paged_memory.h"

Recipe *recipe_new(RecipeStore *store, const ApiFunction *function) {
    Recipe *recipe = ARENA_NEW(&store->lasting, Recipe, 1);
    recipe->index = store->all.count;
    recipe->function = function;
    VECTOR_PUSH(&store->all, recipe);
    return recipe;
}

bool recipe_takes_handle(const Recipe *recipe) {
    return !recipe->null_handle && (recipe->function->reissue == REISSUE_GRAPH ||
                                    api_argument_index(recipe->function, "handle") != NO_INDEX);
}

size_t recipe_stage(const Recipe *recipe) {
    return recipe->forward != NULL ? recipe_stage(recipe->forward) + 1 : 0;
}

bool buffer_set_address(Buffer *buffer, const Argument *pointer) {
    buffer->is_null = pointer->is_null;
    buffer->address = pointer->address_index;
    return pointer->is_null || pointer->form == FORM_POINTER;
}

void recipe_store_free(RecipeStore *store) {
    enum { RECIPES_BETWEEN_EVICTIONS = 64 };
    for (size_t i = 0; i < store->all.count; i++) {
        VECTOR_FREE(&store->all.items[i]->assumptions);
        call_free(&store->all.items[i]->logged);
        // Touching a recipe that was paged out reads it in again.
        if (store->lasting.overflow != NULL && i % RECIPES_BETWEEN_EVICTIONS == 0) {
            paged_memory_evict(store->lasting.overflow);
        }
    }
    VECTOR_FREE(&store->all);
    arena_free(&store->lasting);
    arena_free(&store->scratch);
}
