// The fill kernels, on a GPU. tests/gpu/test_process.py runs this.
#include <cuda_runtime_api.h>

#include "base/memory.h"
#include "kernels/fill.h"
#include "replay/plan/values.h"
#include "tests/unit/unit.h"

enum { BYTES = 100000, GUARD = 0xee };

typedef struct {
    size_t offset, bytes;
    Generator generator;
} Part;

// Fills the parts in order, on the GPU and on the host, and compares the whole blocks.
static void assert_same_as_host(const Part *parts, size_t count, Values values) {
    static unsigned char expected[BYTES];
    static unsigned char actual[BYTES];
    char *block = NULL;
    assert_int_equal(cudaMalloc((void **)&block, BYTES), cudaSuccess);
    assert_int_equal(cudaMemset(block, GUARD, BYTES), cudaSuccess);
    memset(expected, GUARD, BYTES);
    Filler filler = {.values = &values};
    for (size_t p = 0; p < count; p++) {
        const Part *part = &parts[p];
        filler_add(&filler, block + part->offset, part->bytes, &part->generator, p);
        if (part->generator.kind == GENERATE_PATTERN) {
            pattern_write(part->generator.pattern, values.scale, generator_seed(p, &values),
                          expected + part->offset, part->bytes, 0, 1);
            continue;
        }
        for (size_t at = 0; at < part->bytes; at += sizeof(Chunk)) {
            Chunk chunk = generate_chunk(&part->generator, &values, generator_seed(p, &values),
                                         at / sizeof chunk);
            memcpy(expected + part->offset + at, &chunk,
                   part->bytes - at < sizeof chunk ? part->bytes - at : sizeof chunk);
        }
    }
    assert_int_equal(filler_flush(&filler), cudaSuccess);
    assert_int_equal(cudaMemcpy(actual, block, BYTES, cudaMemcpyDeviceToHost), cudaSuccess);
    assert_memory_equal(actual, expected, BYTES);
    cudaFree(block);
}

static Generator generator_for(int type) {
    Fill fill = fill_for(api_data_type(type), CONTENT_ANY);
    return fill_generator(&fill);
}

TEST(every_type_and_distribution_has_the_bits_of_the_host) {
    const int types[] = {API_DATA_DOUBLE,   API_DATA_FLOAT,    API_DATA_HALF, API_DATA_BFLOAT16,
                         API_DATA_FP8_E4M3, API_DATA_FP8_E5M2, API_DATA_INT8};
    const double scales[] = {1, -0.3, 1e5, 1e-6, 1e-41, 1e-310};
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        for (Distribution d = VALUES_DEFAULT; d <= VALUES_ZEROS; d++) {
            for (size_t s = 0; s < COUNT_OF(scales); s++) {
                assert_same_as_host(&(Part){16, 80008, generator_for(types[t])}, 1,
                                    (Values){d, scales[s], s});
            }
        }
    }
}

TEST(alignment_changes_no_byte_and_nothing_outside_the_buffer_is_written) {
    Fill ramp = fill_with_ramp(api_data_type(API_DATA_INT32), 1, 3, 5);
    for (size_t offset = 16; offset <= 33; offset++) {
        const Part parts[] = {{offset, 40004, generator_for(API_DATA_FLOAT)},
                              {50000 + offset, 44, fill_generator(&ramp)}};
        assert_same_as_host(parts, COUNT_OF(parts), (Values){.scale = 1});
        assert_same_as_host(parts, COUNT_OF(parts), (Values){VALUES_NORMAL, .scale = 1});
    }
}

TEST(where_buffers_overlap_the_last_one_wins) {
    Part parts[3 * FILL_MOST_JOBS];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i] = (Part){i % 50 * 1024, i % 7 == 0 && i > 30 ? 3000 : 1000,
                          generator_for(i % 3 == 0 ? API_DATA_INT8 : API_DATA_HALF)};
    }
    assert_same_as_host(parts, COUNT_OF(parts), (Values){.scale = 1});
    assert_same_as_host(parts, COUNT_OF(parts), (Values){VALUES_UNIFORM, .scale = 1});
}

TEST(patterns_have_the_bits_of_the_host_and_leave_their_gaps_alone) {
    for (Noise noise = NOISE_SIGNED; noise <= NOISE_INTEGERS; noise++) {
        for (Special where = SPECIAL_NONE; where <= SPECIAL_AT_RANDOM; where++) {
            Pattern pattern = {PATTERN_NUMBERS,
                               8,
                               generator_for(API_DATA_DOUBLE).format,
                               3,
                               {30, 50, 3},
                               {1, 32, 2000},
                               .row_axes = 2,
                               .column_axes = 1,
                               .usual = {0.1, 0.25, 0.125, noise},
                               .special = {-1e300, .spread = 64},
                               .where = where,
                               .constant_rows = where == SPECIAL_ROWS,
                               .alternate_sign = true,
                               .period = 7,
                               .phase = 2};
            assert_same_as_host(&(Part){17, 48000, {GENERATE_PATTERN, .pattern = &pattern}}, 1,
                                (Values){.scale = 0.3});
        }
    }
    for (PatternKind kind = PATTERN_LENGTH_CYCLE; kind <= PATTERN_SHUFFLE; kind++) {
        Pattern pattern = {kind,       4,         .period = 5,
                           .phase = 1, .step = 3, .lengths = {1, 0, 65, 2, 9}};
        assert_same_as_host(&(Part){16, 4000, {GENERATE_PATTERN, .pattern = &pattern}}, 1,
                            (Values){.scale = 1});
    }
}
