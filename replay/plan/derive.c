#include "replay/plan/derive.h"

const Derivation *derivation_find(const Derivation *table, size_t count, const char *from) {
    for (size_t i = 0; i < count; i++) {
        if (slice_is_any(slice_of(from), table[i].from)) {
            return &table[i];
        }
    }
    return NULL;
}

static const Recipe *derive(RecipeStore *store, const Field *arguments,
                            const Derivation *derivation) {
    if (derivation == NULL) {
        return NULL;
    }
    Recipe *derived = recipe_new(store, api_function(slice_of(derivation->to)));
    Edit edit = edit_begin(store, derived, arguments);
    if (derivation->edit != NULL) {
        derivation->edit(&edit);
    }
    Error error;
    if (recipe_read_arguments(store, edit.block, derived, &error)) {
        derive_companions(store, edit.block, derived);
    } else {
        derived->skip_reason = arena_printf(&store->lasting, "it cannot be made into %s: %s",
                                            derivation->to, error.message);
    }
    return derived;
}

void derive_companions(RecipeStore *store, const Field *arguments, Recipe *recipe) {
    const Derivation *translation = derive_translation_of(recipe->function->name);
    recipe->forward = derive(store, arguments, derive_forward_of(recipe->function->name));
    recipe->translation = derive(store, arguments, translation);
    recipe->translation_note = translation != NULL ? translation->note : NULL;
}
