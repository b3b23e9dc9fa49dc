// The reference evaluator on the host, with programs that are built by hand.
#include "kernels/reference/host.h"
#include "replay/reference/kept_reference.h"
#include "replay/reference/steps.h"
#include "tests/unit/unit.h"

enum { ROWS = 5, TERMS = 7, COLUMNS = 3 };

static RefTensor matrix(int buffer, int64_t rows, int64_t columns) {
    return (RefTensor){.buffer = buffer,
                       .type = REF_FLOAT,
                       .shape = SHAPE(rows, columns),
                       .strides = {columns, 1},
                       .capacity = rows * columns};
}

TEST(whole_numbers_are_compared_exactly) {
    float a[ROWS][TERMS];
    float b[TERMS][COLUMNS];
    float c[ROWS][COLUMNS];
    for (int k = 0; k < TERMS; k++) {
        for (int i = 0; i < ROWS; i++) {
            a[i][k] = (float)(i - k);
            b[k][i % COLUMNS] = (float)(k * (i % COLUMNS) - 2);
        }
    }
    Builder builder = {.compute_type = REF_FLOAT};
    RefId left = build_input(&builder, matrix(0, ROWS, TERMS));
    RefId right = build_input(&builder, matrix(1, TERMS, COLUMNS));
    RefId product =
        build_matmul(&builder, left, right, product_types(REF_FLOAT, REF_FLOAT, REF_FLOAT));
    build_output(&builder, matrix(2, ROWS, COLUMNS), build_unary(&builder, REF_ABS, product));
    Arena arena = {0};
    Error error;
    const Reference *reference = builder_finish(&builder, &arena, &error);
    assert_non_null(reference);

    char *buffers[] = {(char *)a, (char *)b, (char *)c};
    RefNumber scratch[4];
    RefRun run = {&ref_host, NULL, buffers, buffers, scratch, sizeof scratch, 0};
    assert_int_equal(ref_store(&reference->program, &run), REF_DONE);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        float sum = 0;
        for (int k = 0; k < TERMS; k++) {
            sum += a[i / COLUMNS][k] * b[k][i % COLUMNS];
        }
        assert_true(c[i / COLUMNS][i % COLUMNS] == fabsf(sum));
    }
    c[3][1] = nextafterf(c[3][1], INFINITY);
    RefComparison result;
    assert_int_equal(ref_compare(&reference->program, &run, &result), REF_DONE);
    assert_int_equal(result.compared, ROWS * COLUMNS);
    assert_int_equal(result.wrong, 1);
    assert_int_equal(result.worst.position, 3 * COLUMNS + 1);
    arena_free(&arena);
}

// The scratch memory is so small that the outputs come in several boxes.
TEST(kept_numbers_serve_other_results_at_other_addresses) {
    float x[ROWS * COLUMNS];
    float y[2][ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        x[i] = (float)-i;
        y[0][i] = y[1][i] = (float)i;
    }
    y[1][7] = 8;
    Builder builder = {.compute_type = REF_FLOAT};
    RefId input = build_input(&builder, matrix(0, ROWS, COLUMNS));
    build_output(&builder, matrix(1, ROWS, COLUMNS), build_unary(&builder, REF_ABS, input));
    Arena arena = {0};
    const RefProgram *program = &builder_finish(&builder, &arena, &(Error){""})->program;
    assert_int_equal(kept_reference_size(program), ROWS * COLUMNS);

    RefNumber numbers[ROWS * COLUMNS];
    RefNumber scratch[4];
    char *buffers[] = {(char *)x, (char *)y[0]};
    RefRun run = {&ref_host, NULL, buffers, buffers, scratch, sizeof scratch, 0};
    KeptReference kept = {numbers, .capacity = COUNT_OF(numbers)};
    RefComparison result;
    assert_int_equal(kept_reference_compare(&kept, program, &run, &result), REF_DONE);
    assert_true(kept.boxes.count > 1 && result.compared == 15 && result.wrong == 0);

    // An evaluation would now find nearly every element wrong.
    memset(x, 0, sizeof x);
    buffers[1] = (char *)y[1];
    assert_int_equal(kept_reference_compare(&kept, program, &run, &result), REF_DONE);
    assert_true(result.elements == 15 && result.compared == 15 && result.wrong == 1);
    assert_int_equal(result.worst.position, 7);

    kept_reference_forget(&kept);
    kept.capacity--;
    assert_int_equal(kept_reference_compare(&kept, program, &run, &result), REF_DONE);
    assert_true(!kept.is_complete && result.wrong == 14);
    arena_free(&arena);
}
