#include "base/bytes.h"
#include "base/json.h"
#include "base/last_items.h"
#include "base/map.h"
#include "base/memory.h"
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

// Short texts over few characters, in blocks of their exact size, so that ASan sees any overread.
static Slice random_text(uint64_t *random, size_t longest, const char *alphabet) {
    size_t size = (*random = hash_number(1, *random)) % (longest + 1);
    char *text = memory_resize(NULL, size, 1);
    for (size_t i = 0; i < size; i++) {
        *random = hash_number(1, *random);
        text[i] = alphabet[*random % 4 != 0 ? 0 : *random / 4 % strlen(alphabet)];
    }
    return (Slice){text, size};
}

TEST(the_searches_agree_with_the_c_library) {
    uint64_t random = 0;
    for (int round = 0; round < 100000; round++) {
        Slice text = random_text(&random, 70, " b\xe9");
        Slice needle = random_text(&random, 5, "b \xe9");
        assert_ptr_equal(slice_find_slice(text, needle),
                         memmem(text.data, text.size, needle.data, needle.size));
        const char *found = memchr(text.data, '\xe9', text.size);
        assert_ptr_equal(bytes_find(text.data, slice_end(text), '\xe9'),
                         found != NULL ? found : slice_end(text));
        free((void *)text.data);
        free((void *)needle.data);
    }
}

TEST(a_needle_is_found_at_every_place_of_a_long_text) {
    for (size_t size = 3; size < 300; size++) {
        char *text = memory_zeroed(size, 1);
        assert_null(slice_find((Slice){text, size}, "abc"));
        for (size_t at = 0; at + 3 <= size; at++) {
            memset(text, 0, size);
            text[at / 2] = 'a'; // a near miss comes first
            text[at / 2 + 2] = 'c';
            memcpy(text + at, (char[]){'a', 'b', 'c'}, 3);
            assert_ptr_equal(slice_find((Slice){text, size}, "abc"), text + at);
        }
        free(text);
    }
}

TEST(a_formatted_json_string_is_the_one_that_a_document_prints) {
    uint64_t random = 0;
    for (int round = 0; round < 20000; round++) {
        Slice text = random_text(&random, 50, "a\"\\/\n\x7f\xc3\xa9\xc2\x9b");
        cJSON *array = cJSON_CreateArray();
        json_add_slice(array, NULL, text);
        char *expected = cJSON_PrintUnformatted(array->child);
        Text formatted = {0};
        json_format_string(&formatted, text);
        assert_string_equal(text_string(&formatted), expected);
        text_free(&formatted);
        cJSON_free(expected);
        cJSON_Delete(array);
        free((void *)text.data);
    }
}

TEST(the_last_items_come_back_in_order_from_memory_and_from_disk) {
    static const uint64_t limits[] = {1, 7, 1500, 2000, 3999, 4000, UINT64_MAX};
    enum { COUNT = 4000 };
    static char filler[2 * COUNT];
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        LastItems items = {0};
        Error error;
        for (size_t n = 0; n < COUNT; n++) {
            memset(filler, (char)n, 2 * n);
            assert_true(last_items_add(&items, limits[i], (Slice){filler, 2 * n}, &error));
        }
        assert_int_equal(items.count, limits[i] < COUNT ? limits[i] : COUNT);
        assert_int_equal(items.older.spilled + items.newer.spilled > 0, limits[i] > 7);
        LastItemsCursor cursor = {0};
        Text item = {0};
        for (size_t n = COUNT - items.count; n < COUNT; n++) {
            assert_true(last_items_read(&items, &cursor, &item, &error));
            memset(filler, (char)n, 2 * n);
            assert_true(slice_same(text_slice(&item), (Slice){filler, 2 * n}));
        }
        text_free(&item);
        last_items_free(&items);
    }
}
