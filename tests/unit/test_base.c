#include "base/map.h"
#include "base/spool.h"
#include "tests/unit/unit.h"

TEST(numbers_that_overflow_are_refused_and_not_consumed) {
    Slice text = slice_of("18446744073709551616");
    uint64_t value = 0;
    assert_false(slice_take_unsigned(&text, &value));
    assert_int_equal(text.size, 20);
    text = slice_of("-9223372036854775808,");
    int64_t least = 0;
    assert_true(slice_take_signed(&text, &least));
    assert_true(least == INT64_MIN);
    assert_slice_is(text, ",");
    text = slice_of("9223372036854775808");
    assert_false(slice_take_signed(&text, &least));
}

TEST(text_from_a_log_cannot_steer_a_terminal) {
    Text text = {0};
    text_add_printable(&text, slice_of("é\x1b[2J\xc2\x9b\xff"));
    const char right_to_left[] = {'\xe2', '\x80', '\xae', '.', 0};
    text_add_printable(&text, slice_of(right_to_left));
    assert_string_equal(text_string(&text), "é\\x1b[2J\\xc2\\x9b\\xff\\xe2\\x80\\xae.");
    text_free(&text);
}

TEST(figures_are_readable) {
    assert_string_equal(figure_count(2754704).text, "2,754,704");
    assert_string_equal(figure_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(figure_bytes(2754704).text, "2.6 MiB");
    assert_string_equal(figure_bytes(1023).text, "1023 B");
}

TEST(removing_from_a_map_loses_no_other_key) {
    static int values[5000];
    Map map = {0};
    for (uint64_t key = 0; key < 5000; key++) {
        map_put(&map, key, &values[key]);
    }
    for (uint64_t key = 0; key < 5000; key += 3) {
        assert_ptr_equal(map_remove(&map, key), &values[key]);
    }
    for (uint64_t key = 0; key < 5000; key++) {
        assert_ptr_equal(map_get(&map, key), key % 3 == 0 ? NULL : &values[key]);
    }
    map_free(&map);
}

TEST(a_spool_reads_back_what_has_spilled) {
    enum { COUNT = 400000 };
    Spool spool = {0};
    Error error;
    for (uint64_t i = 0; i < COUNT; i++) {
        assert_true(spool_append(&spool, &i, sizeof i, &error));
    }
    assert_true(spool.spilled > 0);
    assert_true(spool_overwrite(&spool, 8, &(uint64_t){77}, 8, &error));
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t value = 0;
        assert_true(spool_read(&spool, i * sizeof i, &value, sizeof value, &error));
        assert_int_equal(value, i == 1 ? 77 : i);
    }
    spool_free(&spool);
}
