// PyTorch's message to calls and their recipes.
#include "model/sources/pytorch_message.h"
#include "replay/plan/recipe.h"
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
    AddressList addresses = {0};
    Call calls[PYTORCH_DIRECTIONS] = {0};
    Error error;
    for (size_t m = 0; m < messages.messages.count; m++) {
        size_t count = pytorch_message_calls(&messages.messages.items[m], &names, calls, &error);
        for (size_t i = 0; i < count; i++) {
            call_hash(&calls[i], &addresses);
            recipe_of_call(&store, &calls[i], &addresses);
            operation_describe(&calls[i], &store.scratch);
        }
    }
    for (size_t i = 0; i < PYTORCH_DIRECTIONS; i++) {
        call_free(&calls[i]);
    }
    VECTOR_FREE(&addresses);
    recipe_store_free(&store);
    function_names_free(&names);
    pytorch_messages_free(&messages);
    return 0;
}
