// The sizes, places and contents of a replay's buffers.
#include <math.h>

#include "replay/actions/check_plan.h"
#include "replay/plan/layout.h"
#include "tests/unit/unit.h"

static bool span_of(int type, Integers dims, const int64_t *strides, uint64_t *bytes) {
    return tensor_span(&(Tensor){api_data_type(type), dims, {strides, dims.count}}, bytes);
}

TEST(a_span_follows_the_strides) {
    uint64_t bytes = 0;
    Integers dims = {(int64_t[]){2, 3, 1}, 3};
    assert_true(span_of(API_DATA_HALF, dims, (int64_t[]){100, 2, 999}, &bytes));
    assert_int_equal(bytes, 2 * (100 + 4 + 1));
    assert_true(span_of(API_DATA_FLOAT, dims, (int64_t[]){0, 0, 0}, &bytes));
    assert_int_equal(bytes, 4);
    assert_true(span_of(API_DATA_FP4_E2M1, dims, (int64_t[]){4, 1, 1}, &bytes));
    assert_int_equal(bytes, 4);
}

TEST(a_span_that_overflows_or_runs_backwards_is_refused) {
    uint64_t bytes = 0;
    Integers dims = {(int64_t[]){INT32_MAX, INT32_MAX}, 2};
    assert_false(span_of(API_DATA_FLOAT, dims, (int64_t[]){INT32_MAX, 1}, &bytes));
    assert_false(span_of(API_DATA_FLOAT, dims, (int64_t[]){-1, 1}, &bytes));
}

TEST(buffers_keep_alignment_aliasing_and_overlap) {
    Placement buffers[] = {
        {.address = 0x7f0000001002, .bytes = 1000}, {.address = 0x7f0000001002, .bytes = 1000},
        {.address = 0x7f0000001102, .bytes = 9000}, {.address = 0x7fff00000010, .bytes = 64},
        {.bytes = 1 << 30, .is_null = true},
    };
    uint64_t total = 0;
    assert_true(layout_place(buffers, COUNT_OF(buffers), &total));
    assert_int_equal(buffers[0].offset % LAYOUT_ALIGNMENT, 2);
    assert_int_equal(buffers[1].offset, buffers[0].offset);
    assert_int_equal(buffers[2].offset, buffers[0].offset + 0x100);
    assert_int_equal(buffers[3].offset % LAYOUT_ALIGNMENT, 0x10);
    assert_true(buffers[3].offset >= buffers[2].offset + 9000);
    assert_int_equal(total, 3 * LAYOUT_ALIGNMENT + 0x10 + 64);
}

// Gives a bit for each buffer of a graph with two inputs and an output that is placed apart.
static unsigned separated(bool is_checked, const uint64_t *addresses) {
    Buffer buffers[] = {{"a", ROLE_INPUT, .address = 0, .bytes = 64, .size_exact = true},
                        {"b", ROLE_INPUT, .address = 1, .bytes = 64, .size_exact = true},
                        {"c", ROLE_OUTPUT, .address = 2, .bytes = 64, .size_exact = true}};
    const Recipe recipe = {.function = &(ApiFunction){.reissue = REISSUE_GRAPH},
                           .buffers = buffers,
                           .buffer_count = COUNT_OF(buffers),
                           .checks = is_checked ? &(CheckPlan){0} : NULL};
    Placements placements = {0};
    placements_of_call(&recipe, addresses, &placements);
    unsigned bits = 0;
    for (size_t i = 0; i < placements.count; i++) {
        bits |= (unsigned)placements.items[i].apart << i;
    }
    VECTOR_FREE(&placements);
    return bits;
}

TEST(checks_separate_a_warm_up_call_and_shared_inputs_but_not_a_call_in_place) {
    assert_int_equal(separated(true, (uint64_t[]){4096, 4096, 4096}), 7);
    assert_int_equal(separated(false, (uint64_t[]){4096, 4096, 4096}), 0);
    assert_int_equal(separated(true, (uint64_t[]){4096, 4096, 8192}), 2);
    assert_int_equal(separated(true, (uint64_t[]){4096, 8192, 4096}), 0);
}

TEST(a_grown_workspace_overlaps_nothing) {
    Placement buffers[] = {{.address = 0x1000, .bytes = 1 << 20, .apart = true},
                           {.address = 0x2000, .bytes = 4096}};
    uint64_t total = 0;
    assert_true(layout_place(buffers, COUNT_OF(buffers), &total));
    assert_true(buffers[0].offset >= buffers[1].offset + 4096);
}

TEST(a_layout_past_64_bits_is_refused) {
    Placement buffers[] = {{.address = 1, .bytes = UINT64_MAX - 1}, {.address = 9, .bytes = 9}};
    uint64_t total = 0;
    assert_false(layout_place(buffers, COUNT_OF(buffers), &total));
}

static uint16_t encoded(int type, double value) {
    Scalar scalar;
    assert_true(scalar_encode(api_data_type(type), value, &scalar));
    return (uint16_t)(scalar.bytes[0] | scalar.bytes[1] << 8);
}

TEST(host_scalars_round_to_their_type) {
    assert_int_equal(encoded(API_DATA_HALF, 1), 0x3c00);
    assert_int_equal(encoded(API_DATA_HALF, 1.0 / 3), 0x3555);
    assert_int_equal(encoded(API_DATA_HALF, 6e-8), 0x0001);
    assert_int_equal(encoded(API_DATA_HALF, 1e6), 0x7c00);
    assert_int_equal(encoded(API_DATA_BFLOAT16, -INFINITY), 0xff80);
    Scalar scalar;
    assert_true(scalar_encode(api_data_type(API_DATA_FLOAT), 0.1, &scalar));
    assert_memory_equal(scalar.bytes, &(float){0.1F}, sizeof(float));
}
