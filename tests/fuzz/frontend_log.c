// The log of cudnn-frontend to calls and their recipes.
#include "model/sources/frontend_log.h"
#include "tests/fuzz/described.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Descriptions descriptions = {&(Arena){0}, .on_damage = ignore_damage};
    FrontendNotes notes = {0};
    FrontendLog log = {.out = &descriptions, .notes = &notes};
    Slice text = fuzz_input(data, size);
    Slice line;
    for (uint64_t number = 1; slice_take_line(&text, &line); number++) {
        frontend_log_add_line(&log, number, line);
    }
    frontend_log_finish(&log);
    map_free(&notes.by_key);
    fuzz_described_calls(&descriptions);
    return 0;
}
