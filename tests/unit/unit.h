// cmocka, with a main() that runs every TEST of the file, so that none can be left off a list.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/slice.h"

enum { MOST_TESTS = 64 };

static struct CMUnitTest tests[MOST_TESTS];
static size_t test_count;

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        tests[test_count++] = (struct CMUnitTest)cmocka_unit_test(name);                           \
    }                                                                                              \
    static void name(__attribute__((unused)) void **state)

#define assert_contains(text, part) assert_non_null(strstr(text, part))
#define assert_slice_is(slice, text) assert_true(slice_is(slice, text))

int main(void) {
    return _cmocka_run_group_tests(__BASE_FILE__, tests, test_count, NULL, NULL);
}
