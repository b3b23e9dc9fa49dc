// What the harnesses of messages and of the frontend's log do with the calls that they get.
#pragma once

#include "model/sources/described_call.h"
#include "replay/plan/call_recipe.h"
#include "tests/fuzz/fuzz.h"

static inline void ignore_damage(void *context, uint64_t line, const char *message) {
    (void)context;
    (void)line;
    (void)message;
}

// Describes and plans each call, and frees the descriptions.
static inline void fuzz_described_calls(Descriptions *descriptions) {
    FunctionNames names = {0};
    RecipeStore store = {0};
    Catalog catalog = {0};
    LogThread thread = {0};
    Call call = {0};
    Text text = {0};
    for (size_t i = 0; i < descriptions->calls.count; i++) {
        described_call_fill(descriptions->calls.items[i], &names, &call);
        call.place.thread = &thread;
        recipe_of_call(&store, &catalog, &call);
        operation_format(&text, catalog_operation(&catalog, &call), true);
        call_parse_arguments(&call, descriptions->arena);
    }
    text_free(&text);
    call_free(&call);
    catalog_free(&catalog);
    recipe_store_free(&store);
    function_names_free(&names);
    VECTOR_FREE(&descriptions->calls);
    arena_free(descriptions->arena);
}
