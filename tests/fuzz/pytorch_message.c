// PyTorch's message to calls and their recipes.
#include "model/sources/pytorch_convolution.h"
#include "replay/plan/call_recipe.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PytorchMessages messages = {0};
    Slice text = fuzz_input(data, size);
    Slice line;
    for (uint64_t number = 1; slice_take_line(&text, &line); number++) {
        pytorch_messages_add_line(&messages, number, line);
    }
    FunctionNames names = {0};
    RecipeStore store = {0};
    Catalog catalog = {0};
    Arena arena = {0};
    Call calls[PYTORCH_DIRECTIONS] = {0};
    Error error;
    for (size_t m = 0; m < messages.messages.count; m++) {
        size_t count =
            pytorch_convolution_calls(&messages.messages.items[m], &names, &arena, calls, &error);
        for (size_t i = 0; i < count; i++) {
            calls[i].place.thread = &(LogThread){0};
            recipe_of_call(&store, &catalog, &calls[i]);
            call_parse_arguments(&calls[i], &arena);
        }
    }
    for (size_t i = 0; i < PYTORCH_DIRECTIONS; i++) {
        call_free(&calls[i]);
    }
    catalog_free(&catalog);
    arena_free(&arena);
    recipe_store_free(&store);
    function_names_free(&names);
    pytorch_messages_free(&messages);
    return 0;
}
