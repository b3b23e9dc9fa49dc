// The messages of PyTorch, XLA, TensorFlow and ONNX Runtime to calls and their recipes.
#include "model/sources/messages.h"
#include "tests/fuzz/described.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Descriptions descriptions = {&(Arena){0}, .on_damage = ignore_damage};
    Messages messages = {.state.out = &descriptions};
    Slice text = fuzz_input(data, size);
    Slice line;
    for (uint64_t number = 1; slice_take_line(&text, &line); number++) {
        messages_add_line(&messages, number, line);
    }
    messages_finish(&messages);
    messages_free(&messages);
    fuzz_described_calls(&descriptions);
    return 0;
}
