// The fill kernels, on a GPU. tests/gpu/test_process.py runs this.
#include <cuda_runtime_api.h>
#include <math.h>

#include "kernels/fill.h"
#include "replay/plan/values.h"
#include "tests/unit/unit.h"

enum { BYTES = 100000, GUARD = 0xee };

static unsigned char host[BYTES];

static char *guarded_buffer(void) {
    void *buffer = NULL;
    assert_int_equal(cudaMalloc(&buffer, BYTES), cudaSuccess);
    assert_int_equal(cudaMemset(buffer, GUARD, BYTES), cudaSuccess);
    return buffer;
}

static void read_back(void *buffer) {
    assert_int_equal(cudaMemcpy(host, buffer, BYTES, cudaMemcpyDeviceToHost), cudaSuccess);
    cudaFree(buffer);
}

static void fill_floats(size_t offset, size_t count, Content content, uint64_t seed) {
    Fill fill = fill_for(api_data_type(API_DATA_FLOAT), content);
    char *buffer = guarded_buffer();
    FillJob job = {buffer + offset, count * sizeof(float), fill.keep, fill.set, seed};
    assert_int_equal(fill_random(&job, 1, NULL), cudaSuccess);
    read_back(buffer);
}

static size_t count_negative_floats(size_t offset, size_t count) {
    size_t negative = 0;
    for (size_t i = 0; i < count; i++) {
        float value = 0;
        memcpy(&value, host + offset + i * sizeof value, sizeof value);
        assert_true(fabsf(value) >= 0.125F && fabsf(value) < 2);
        negative += value < 0;
    }
    return negative;
}

TEST(floats_are_valid_at_any_alignment_and_stay_inside_their_buffer) {
    const size_t count = 20001;
    for (size_t offset = 16; offset <= 33; offset++) {
        fill_floats(offset, count, CONTENT_ANY, 1);
        assert_in_range(count_negative_floats(offset, count), count * 45 / 100, count * 55 / 100);
        assert_int_equal(host[offset - 1], GUARD);
        assert_int_equal(host[offset + count * sizeof(float)], GUARD);
    }
}

TEST(variances_are_positive) {
    fill_floats(0, 1000, CONTENT_POSITIVE, 1);
    assert_int_equal(count_negative_floats(0, 1000), 0);
}

TEST(the_seed_decides_the_values) {
    unsigned char first[64];
    fill_floats(0, 16, CONTENT_ANY, 1);
    memcpy(first, host, sizeof first);
    fill_floats(0, 16, CONTENT_ANY, 1);
    assert_memory_equal(first, host, sizeof first);
    fill_floats(0, 16, CONTENT_ANY, 2);
    assert_memory_not_equal(first, host, sizeof first);
}

TEST(ramps_wrap_round) {
    char *buffer = guarded_buffer();
    assert_int_equal(fill_ramp(buffer, 4, sizeof(int32_t), 1, 3, 5, NULL), cudaSuccess);
    read_back(buffer);
    const int32_t expected[] = {1, 4, 2, 0};
    assert_memory_equal(host, expected, sizeof expected);
    assert_int_equal(host[sizeof expected], GUARD);
}
