#include "replay/supervisor/unsupported.h"
#include "tests/unit/unit.h"

static void assert_says(const Error *error, const char *words) {
    assert_non_null(strstr(error->message, words));
}

TEST(an_old_driver_gets_advice_that_works) {
    Error error;
    assert_false(fail_for_old_driver(12040, 13000, &error));
    assert_says(&error, "up to 12.4");
    assert_says(&error, "packages");
    fail_for_old_driver(11080, 13000, &error);
    assert_says(&error, "to 580 or later");
    fail_for_old_driver(11080, 12090, &error);
    assert_says(&error, "to 525 or later");
}

TEST(a_gpu_without_kernels_gets_advice_that_works) {
    Error error;
    assert_false(fail_for_missing_kernels("Tesla V100", 700, 13000, "no image", &error));
    assert_says(&error, "Tesla V100, which is sm_70");
    assert_says(&error, "packages");
    fail_for_missing_kernels("Tesla K80", 370, 13000, "no image", &error);
    assert_says(&error, "needs sm_50");
    fail_for_missing_kernels("A100", 800, 13000, "no image", &error);
    assert_says(&error, "CUDAARCHS");
}
