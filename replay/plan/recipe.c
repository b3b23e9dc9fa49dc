#include "replay/plan/recipe.h"

#include "replay/plan/derive.h"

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

void recipe_assume(RecipeStore *store, Recipe *recipe, const char *assumption) {
    for (size_t i = 0; i < recipe->assumptions.count; i++) {
        if (strcmp(recipe->assumptions.items[i], assumption) == 0) {
            return;
        }
    }
    VECTOR_PUSH(&recipe->assumptions, arena_copy(&store->lasting, slice_of(assumption)));
}

bool buffer_read_address(const RecipeStore *store, const Field *field, Buffer *buffer) {
    uint64_t address = 0;
    if (!field_is_null(field) && !field_pointer(field, &address)) {
        return false;
    }
    buffer->is_null = address == 0;
    buffer->address = addresses_index_of(store->addresses, field->value.data);
    return true;
}

static bool read_legacy_call(RecipeStore *store, const Call *call, Recipe *recipe, Error *error) {
    const FieldTree *tree = call_parse_arguments(call, &store->scratch);
    if (call->parts.items[0].cut) {
        return FAIL(error, "its record is cut short or damaged");
    }
    if (call->origin != ORIGIN_LOG) {
        return recipe_read_message(store, &tree->root, recipe, error);
    }
    if (!fields_check(tree, error) || !recipe_read_arguments(store, &tree->root, recipe, error)) {
        return false;
    }
    derive_companions(store, &tree->root, recipe);
    return true;
}

static bool read_call(RecipeStore *store, const Call *call, Recipe *recipe, Error *error) {
    if (!call_has_arguments(call)) {
        return FAIL(
            error,
            "no arguments were logged: its record is missing, or was never written. That takes "
            "CUDNN_LOGLEVEL_DBG=3 (before cuDNN 9: CUDNN_LOGINFO_DBG=1)");
    }
    if (recipe->function == NULL) {
        return FAIL(error, "cudnnlog does not know how to reissue this function");
    }
    switch (recipe->function->reissue) {
    case REISSUE_ARGUMENTS:
        return read_legacy_call(store, call, recipe, error);
    case REISSUE_GRAPH:
        return recipe_read_graph(store, call, recipe, error);
    case REISSUE_IF_FAILED:
        return recipe_read_finalize(store, call, recipe, error);
    case REISSUE_CREATE_HANDLE:
    case REISSUE_DESTROY_HANDLE:
        return true;
    case REISSUE_NEVER:
        return FAIL(error, "%s",
                    function_is(call->place.function, "cudnnGetErrorString")
                        ? "the call that returned this status is not in the log"
                        : "calls of this function are never reissued on their own");
    case REISSUE_IMPOSSIBLE:
        break;
    }
    return FAIL(error, "cuDNN does not log the plan that it runs");
}

Recipe *recipe_of_call(RecipeStore *store, const Call *call, const AddressList *addresses) {
    arena_reset(&store->scratch);
    store->addresses = addresses;
    Recipe *recipe = recipe_new(store, call->place.function->row);
    Error error;
    if (!read_call(store, call, recipe, &error)) {
        recipe->skip_reason = arena_copy(&store->lasting, slice_of(error.message));
        recipe->buffer_count = 0;
    }
    return recipe;
}

void recipe_store_free(RecipeStore *store) {
    for (size_t i = 0; i < store->all.count; i++) {
        VECTOR_FREE(&store->all.items[i]->assumptions);
        call_free(&store->all.items[i]->logged);
    }
    VECTOR_FREE(&store->all);
    arena_free(&store->lasting);
    arena_free(&store->scratch);
}
