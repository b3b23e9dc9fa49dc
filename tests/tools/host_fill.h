// Fills a buffer in host memory with the data that a replay would give it.
#pragma once

#include "replay/plan/recipe.h"

// `bytes` has room for one Chunk more than the buffer needs.
static inline void fill_on_host(const Buffer *buffer, Fill fill, const Values *values,
                                uint64_t buffer_seed, char *bytes) {
    uint64_t seed = generator_seed(buffer_seed, values);
    Generator generator = fill_generator(&fill);
    if (fill.kind == FILL_LIST) {
        memcpy(bytes, fill.list, buffer->bytes);
    } else if (fill.kind == FILL_PATTERN) {
        pattern_write(fill.pattern, values->scale, seed, (unsigned char *)bytes, buffer->bytes, 0,
                      1);
    } else {
        for (uint64_t i = 0; fill.kind != FILL_NOTHING && i * sizeof(Chunk) < buffer->bytes; i++) {
            ((Chunk *)(void *)bytes)[i] = generate_chunk(&generator, values, seed, i);
        }
    }
}
