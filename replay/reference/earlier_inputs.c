#include "replay/reference/earlier_inputs.h"

#include <string.h>

static const char *needed_names(const Recipe *recipe) {
    static const struct {
        const char *kinds, *names;
    } needs[] = {
        {"batch_norm_backward|normalization_backward", "zData"},
        {"rnn_backward_data", "x"},
        {"rnn_backward_weights", "dy|weightSpace|w"},
    };
    for (size_t i = 0; recipe->function->kind != NULL && i < COUNT_OF(needs); i++) {
        if (slice_is_any(slice_of(recipe->function->kind), needs[i].kinds)) {
            return needs[i].names;
        }
    }
    return NULL;
}

void recipe_add_earlier_inputs(Recipe *recipe, Arena *arena) {
    const Recipe *earlier = recipe->forward;
    const char *names =
        earlier != NULL && earlier->skip_reason == NULL ? needed_names(recipe) : NULL;
    if (names == NULL) {
        return;
    }
    Buffer *buffers = ARENA_NEW(arena, Buffer, recipe->buffer_count + earlier->buffer_count);
    recipe->buffers = memcpy(buffers, recipe->buffers, recipe->buffer_count * sizeof *buffers);
    for (size_t i = 0; i < earlier->buffer_count; i++) {
        Buffer buffer = earlier->buffers[i];
        if (!buffer.is_null && slice_is_any(slice_of(buffer.name), names)) {
            buffer.address = ADDRESS_NOT_LOGGED;
            buffer.size_argument = NO_INDEX;
            buffer.query.function = NULL;
            buffers[recipe->buffer_count++] = buffer;
        }
    }
}
