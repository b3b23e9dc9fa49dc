#include "replay/plan/recipe.h"

#include "base/paged_memory.h"

Recipe *recipe_new(RecipeStore *store, const ApiFunction *function) {
    Recipe *recipe = ARENA_NEW(&store->lasting, Recipe, 1);
    recipe->index = store->all.count;
    recipe->function = function;
    VECTOR_PUSH(&store->all, recipe);
    return recipe;
}

void recipe_announce(RecipeStore *store, Recipe *recipe, const Computation *computation) {
    if (store->on_recipe != NULL && recipe->function->class == CALL_COMPUTE) {
        store->on_recipe(recipe, computation, &store->lasting);
    }
}

bool buffer_is_dense(const Buffer *buffer) {
    uint64_t elements = 0;
    return buffer->shape.type != NULL && tensor_elements(&buffer->shape, &elements) &&
           elements * buffer->shape.type->bits == buffer->bytes * 8;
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
    for (size_t i = 0; i < store->all.count; i++) {
        VECTOR_FREE(&store->all.items[i]->assumptions);
        call_free(&store->all.items[i]->logged);
        // Touching a recipe that was paged out reads it in again.
        paged_memory_note_use(store->lasting.overflow);
    }
    VECTOR_FREE(&store->all);
    arena_free(&store->lasting);
    arena_free(&store->scratch);
}
