// The generator of synthetic data, on the host. tests/gpu/test_fill.c compares the GPU with it.
#include <math.h>

#include "base/memory.h"
#include "kernels/pattern.h"
#include "replay/plan/values.h"
#include "tests/unit/unit.h"

enum { COUNT = 200000 };

static float floats[COUNT];

static void generate_floats(Content content, Values values) {
    Fill fill = fill_for(api_data_type(API_DATA_FLOAT), content);
    Generator generator = fill_generator(&fill);
    for (size_t i = 0; i < COUNT / 4; i++) {
        Chunk chunk = generate_chunk(&generator, &values, generator_seed(7, &values), i);
        memcpy(&floats[4 * i], &chunk, sizeof chunk);
    }
}

static double share_between(double low, double high) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT; i++) {
        count += floats[i] >= low && floats[i] < high;
    }
    return (double)count / COUNT;
}

#define assert_near(value, expected, tolerance)                                                    \
    assert_true(fabs((value) - (expected)) <= (tolerance))

TEST(default_numbers_have_either_sign_and_a_size_from_an_eighth_to_two) {
    const double scales[] = {1, 64};
    for (size_t i = 0; i < COUNT_OF(scales); i++) {
        generate_floats(CONTENT_ANY, (Values){.scale = scales[i]});
        double positive = share_between(scales[i] / 8, scales[i] * 2.0001);
        assert_near(positive, 0.5, 0.005);
        assert_near(share_between(scales[i] * -2.0001, scales[i] * -0.1249), 1 - positive, 1e-9);
    }
}

TEST(variances_stay_positive_whatever_the_options_say) {
    generate_floats(CONTENT_POSITIVE, (Values){VALUES_ZEROS, .scale = -3});
    assert_near(share_between(0.125, 2), 1, 0);
}

TEST(distributions_have_their_shapes) {
    generate_floats(CONTENT_ANY, (Values){VALUES_NORMAL, .scale = 1});
    assert_near(share_between(0, 6), 0.5, 0.005);
    assert_near(share_between(-1, 1), 0.6827, 0.008);
    assert_near(share_between(-2, 2), 0.9545, 0.003);
    generate_floats(CONTENT_ANY, (Values){VALUES_UNIFORM, .scale = 2});
    assert_near(share_between(-2, 2.0001), 1, 0);
    assert_near(share_between(1, 2), 0.25, 0.005);
    generate_floats(CONTENT_ANY, (Values){VALUES_ONES, .scale = 3});
    assert_near(share_between(3, 3.0001), 1, 0);
}

TEST(the_seed_decides_the_numbers) {
    float first[16];
    generate_floats(CONTENT_ANY, (Values){.scale = 1});
    memcpy(first, floats, sizeof first);
    generate_floats(CONTENT_ANY, (Values){.scale = 1});
    assert_memory_equal(first, floats, sizeof first);
    generate_floats(CONTENT_ANY, (Values){.scale = 1, .seed = 1});
    assert_memory_not_equal(first, floats, sizeof first);
}

TEST(ramps_wrap_round) {
    Fill fill = fill_with_ramp(api_data_type(API_DATA_INT32), 1, 3, 5);
    Generator generator = fill_generator(&fill);
    const int32_t expected[] = {3, 1, 4, 2};
    Chunk chunk = generate_chunk(&generator, &(Values){.scale = 1}, 0, 1);
    assert_memory_equal(&chunk, expected, sizeof expected);
}

// Every other number lies half way between two floats. They reach from underflow to overflow.
TEST(rounding_to_float_is_that_of_the_processor) {
    for (uint64_t i = 0; i < COUNT; i++) {
        double value = ldexp(draw_number(VALUES_UNIFORM, 1, i), (int)(i % 293) - 160);
        float rounded = (float)value;
        if (i % 2 == 0 && isfinite(rounded)) {
            value = ((double)rounded + nextafterf(rounded, 0)) / 2;
            rounded = (float)value;
        }
        uint32_t expected = 0;
        memcpy(&expected, &rounded, sizeof expected);
        assert_int_equal(round_to_format(value, (NumberFormat){8, 23, 0x7f800000}), expected);
    }
}

static uint64_t bits_of(int type, double value) {
    Fill fill = fill_for(api_data_type(type), CONTENT_ANY);
    return round_to_format(value, fill_generator(&fill).format);
}

TEST(half_overflows_and_the_8_bit_types_saturate) {
    assert_int_equal(bits_of(API_DATA_HALF, 65519), 0x7bff);
    assert_int_equal(bits_of(API_DATA_HALF, -65520), 0xfc00);
    assert_int_equal(bits_of(API_DATA_HALF, 0x1p-24), 1);
    assert_int_equal(bits_of(API_DATA_BFLOAT16, 1), 0x3f80);
    assert_int_equal(bits_of(API_DATA_FP8_E4M3, 416), 0x7d);
    assert_int_equal(bits_of(API_DATA_FP8_E4M3, 1e9), 0x7e);
    assert_int_equal(bits_of(API_DATA_FP8_E5M2, -1e9), 0xfb);
}

// The pattern is for a matrix of 2 x 4 doubles.
static void assert_pattern(Pattern pattern, const double expected[8]) {
    double numbers[8];
    pattern.width = sizeof(double);
    pattern.format = (NumberFormat){11, 52, 0};
    pattern.rank = 2;
    pattern.dims[0] = pattern.strides[1] = 4;
    pattern.dims[1] = 2;
    pattern.strides[0] = 1;
    pattern.usual.mean = 1;
    pattern_write(&pattern, 1, 0, (unsigned char *)numbers, sizeof numbers, 0, 1);
    assert_memory_equal(numbers, expected, sizeof numbers);
}

TEST(signs_alternate_along_every_column_axis) {
    assert_pattern((Pattern){.column_axes = 3, .alternate_sign = true},
                   (double[]){1, -1, 1, -1, -1, 1, -1, 1});
}

TEST(padding_follows_each_sequence_in_rows_and_in_pages) {
    Pattern pattern = {.row_axes = 2,
                       .column_axes = 1,
                       .special.mean = 9,
                       .where = SPECIAL_PADDING,
                       .period = 2,
                       .step = 4,
                       .lengths = {3, 1}};
    const double expected[] = {1, 1, 1, 9, 1, 9, 9, 9};
    assert_pattern(pattern, expected);
    pattern.row_axes = 0;
    pattern.column_axes = 3;
    assert_pattern(pattern, expected);
}
