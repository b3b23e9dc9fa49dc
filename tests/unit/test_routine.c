// The names of buffers in an exported program.
#include "replay/export/routine.h"
#include "tests/unit/unit.h"

TEST(any_name_of_a_buffer_gives_an_identifier_that_hides_nothing) {
    static const char *const names[][2] = {
        {"Q", "Q"},
        {"dK", "dK"},
        {"stats", "stats"},
        {"stats", "stats_2"},
        {"tensor -3", "tensor__3"},
        {"1st */", "buffer_1st___"},
        {"", "buffer_"},
        {"float", "buffer_float"},
        {"fill", "buffer_fill"},
        {"device memory", "buffer_device_memory"},
        {"NULL", "buffer_NULL"},
        {"size_t", "buffer_size_t"},
        {"cudnnBackendExecute", "buffer_cudnnBackendExecute"},
    };
    Buffer buffers[COUNT_OF(names)] = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        buffers[i].name = names[i][0];
    }
    Routine routine = {.recipe = &(Recipe){.buffers = buffers, .buffer_count = COUNT_OF(names)}};
    routine_name_buffers(&routine);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_string_equal(routine.buffers[i].name, names[i][1]);
    }
    code_free(&routine.code);
}
