#include "replay/plan/call_recipe.h"

#include "replay/plan/finalize_recipe.h"
#include "replay/plan/graph_recipe.h"
#include "replay/plan/legacy_recipe.h"
#include "replay/plan/recipe_data.h"
#include "replay/plan/saved_recipe.h"

static bool read_call(RecipeStore *store, const Call *call, const Computation *computation,
                      Recipe *recipe, Error *error) {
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
        return legacy_recipe_read(store, computation, recipe, error);
    case REISSUE_GRAPH:
        return graph_recipe_read(store, &computation->values, recipe, error);
    case REISSUE_IF_FAILED:
        return finalize_recipe_read(store, &computation->values, recipe, error);
    case REISSUE_CREATE_HANDLE:
    case REISSUE_DESTROY_HANDLE:
        return true;
    case REISSUE_NEVER:
        return FAIL(error, "%s",
                    function_has(call->place.function, FUNCTION_NAMES_STATUS)
                        ? "the call that returned this status is not in the log"
                        : "calls of this function are never reissued on their own");
    case REISSUE_IMPOSSIBLE:
        break;
    }
    return FAIL(error, "cuDNN does not log the plan that it runs");
}

Recipe *recipe_of_call(RecipeStore *store, Catalog *catalog, const Call *call) {
    arena_reset(&store->scratch);
    Recipe *recipe = recipe_new(store, call->place.function->row);
    recipe->from_message = call->origin != ORIGIN_LOG;
    recipe->is_alternative = call->origin == ORIGIN_MESSAGE_WITHOUT_DIRECTION;
    Error error;
    const Computation *computation = catalog_computation(catalog, call);
    if (!read_call(store, call, computation, recipe, &error)) {
        recipe->skip_reason = arena_copy(&store->lasting, slice_of(error.message));
        recipe->buffer_count = 0;
    } else if (call_computes(call)) {
        recipe_choose_data(store, computation, recipe);
        if (store->saved != NULL) {
            recipe_add_saved_values(recipe, computation, store->saved, &store->lasting);
        }
        recipe_announce(store, recipe, computation);
        recipe->operation = catalog_operation(catalog, call);
    }
    return recipe;
}
