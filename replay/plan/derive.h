// Arguments that have to be worked out from other arguments.
#pragma once

#include "replay/plan/edit.h"

// The fields of a function or descriptor type, with what the log leaves out or prints in another
// form added. For a function, `recipe` may be NULL.
const Field *derive_complete(RecipeStore *store, Recipe *recipe, const char *name,
                             const Field *fields);

// Gives a recipe its `forward` and `translation`, where its function has them.
void derive_companions(RecipeStore *store, const Field *arguments, Recipe *recipe);

// How the arguments of `from` become those of `to`.
typedef struct {
    const char *from, *to; // `from` may be "first|second"
    void (*edit)(const Edit *arguments);
    const char *note; // for a translation: what the user is told
    int dropped_in;   // and the first major version without `from`
} Derivation;

// NULL for a function that has none.
const Derivation *derive_sequence_completion_of(const char *name);
const Derivation *derive_forward_of(const char *function);
const Derivation *derive_translation_of(const char *function);
const Derivation *derivation_find(const Derivation *table, size_t count, const char *from);
