// Each check against a planted fault. The "call" is a matmul of ones that the host writes out.
#include <cuda_runtime_api.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "kernels/scan.h"
#include "replay/checks/check.h"
#include "replay/reference/steps.h"

enum { SIDE = 5, BLOCK = 4096, A_AT = 256, B_AT = 1024, C_AT = 2048, WIDE_ROW = 8 };

typedef struct {
    int64_t row;      // the result's row stride
    int left_out;     // an element that is not written, or -1
    int offset;       // in the block, of a float that is written as well; or 0
    float value;      // what is written there
    bool second_only; // and only in the second run
    bool may_vary;
    char *block;
    int runs;
} Plant;

static void put(const Plant *plant, int64_t offset, float value) {
    assert_int_equal(
        cudaMemcpy(plant->block + offset, &value, sizeof value, cudaMemcpyHostToDevice), 0);
}

static int multiply(void *context) {
    Plant *plant = context;
    for (int64_t i = 0; i < (int64_t)SIDE * SIDE; i++) {
        if (i != plant->left_out) {
            put(plant, C_AT + 4 * (i / SIDE * plant->row + i % SIDE), SIDE);
        }
    }
    if (plant->runs++ >= plant->second_only && plant->offset != 0) {
        put(plant, plant->offset, plant->value);
    }
    return 0;
}

static void expect(Plant plant, const char *fault) {
    const int64_t dims[] = {SIDE, SIDE};
    const Tensor packed = {api_data_type(API_DATA_FLOAT), {dims, 2}, {(int64_t[]){SIDE, 1}, 2}};
    const Tensor result = {packed.type, packed.dims, {(int64_t[]){plant.row, 1}, 2}};
    Buffer buffers[] = {{"a", ROLE_INPUT, .shape = packed},
                        {"b", ROLE_INPUT, .shape = packed},
                        {"c", ROLE_OUTPUT, .shape = result}};
    Placement placements[] = {{.offset = A_AT}, {.offset = B_AT}, {.offset = C_AT}};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        assert_true(tensor_span(&buffers[i].shape, &buffers[i].bytes));
        placements[i].bytes = buffers[i].bytes;
    }
    Recipe recipe = {.buffers = buffers, .buffer_count = 3};
    Builder builder = {&recipe, .compute_type = REF_FLOAT};
    RefId product =
        build_matmul(&builder, build_input(&builder, builder_tensor(&builder, 0, &packed)),
                     build_input(&builder, builder_tensor(&builder, 1, &packed)),
                     product_types(REF_FLOAT, REF_FLOAT, REF_FLOAT));
    build_output(&builder, builder_tensor(&builder, 2, &result), product);
    Arena arena = {0};
    const CheckRules rules = {&builder_finish(&builder, &arena, &(Error){""})->program,
                              .may_vary = plant.may_vary};
    assert_int_equal(cudaMalloc((void **)&plant.block, BLOCK), 0);
    cudaMemset(plant.block, POISON, BLOCK);
    for (int64_t i = 0; i < (int64_t)SIDE * SIDE; i++) {
        put(&plant, A_AT + 4 * i, 1);
        put(&plant, B_AT + 4 * i, 1);
    }
    PlacedBuffers call = {&(Step){.place.number = 1},
                          &recipe,
                          {placements, 3, 3},
                          .block = plant.block,
                          .bytes = BLOCK};
    Checker checker = {0};
    assert_int_equal(checker_snapshot(&checker, &call), 0);
    multiply(&plant);
    CheckResult outcome = check_call(&checker, &call, (Launch){multiply, &plant}, &rules);
    assert_int_equal(outcome.error, 0);
    assert_string_equal(text_string(&outcome.faults), fault);
    text_free(&outcome.faults);
    cudaFree(plant.block);
    checker_free(&checker);
    arena_free(&arena);
}

static void sound_call_passes(void **state) {
    (void)state;
    expect((Plant){SIDE, .left_out = -1}, "");
    expect((Plant){WIDE_ROW, .left_out = -1}, "");
}

static void stray_writes(void **state) {
    (void)state;
    expect((Plant){SIDE, -1, C_AT + 100, .value = 2},
           "it changed 4 bytes that it may not write, the first 1 past the end of c");
    expect((Plant){SIDE, -1, B_AT - 8, .value = 2},
           "it changed 4 bytes that it may not write, the first 8 before the start of b");
    expect((Plant){WIDE_ROW, -1, C_AT + 20, .value = 2},
           "it changed 4 bytes that it may not write, the first at byte 20 of c, in a gap between "
           "its elements");
    expect((Plant){SIDE, -1, A_AT + 8, .value = -1},
           "it changed 1 byte that it may not write, the first at byte 11 of a, which is an input");
}

static void unwritten_elements(void **state) {
    (void)state;
    expect((Plant){SIDE, .left_out = 24}, "c has 1 element left unwritten, the first at [4,4]");
    expect((Plant){WIDE_ROW, .left_out = 7}, "c has 1 element left unwritten, the first at [1,2]");
}

#define CUDNN_IS_WRONG ", where the reference is finite and fits the type (5), so cuDNN is wrong"

static void nan_and_infinity(void **state) {
    (void)state;
    expect((Plant){SIDE, -1, C_AT + 28, .value = NAN},
           "c has 1 element of NaN or Inf, the first at [1,2]" CUDNN_IS_WRONG);
    expect((Plant){WIDE_ROW, -1, C_AT + 32, .value = -INFINITY},
           "c has 1 element of NaN or Inf, the first at [1,0]" CUDNN_IS_WRONG);
}

static void wrong_result(void **state) {
    (void)state;
    expect((Plant){SIDE, -1, C_AT + 4, .value = 4},
           "c has 1 element beyond the tolerance, the worst at [0,1]: cuDNN gives 4 and the "
           "reference 5, and rounding explains a difference of 0, so cuDNN is wrong");
}

static void other_bits_the_second_time(void **state) {
    (void)state;
    expect((Plant){SIDE, -1, C_AT + 4, -5, true, .may_vary = false},
           "a second run with the same inputs gave other bits in 1 byte of c, the first at byte 7");
    expect((Plant){SIDE, -1, C_AT + 4, -5, true, .may_vary = true}, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_call_passes),  cmocka_unit_test(stray_writes),
        cmocka_unit_test(unwritten_elements), cmocka_unit_test(nan_and_infinity),
        cmocka_unit_test(wrong_result),       cmocka_unit_test(other_bits_the_second_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
