#include "record/library/unmarked_calls.h"
#include "tests/unit/unit.h"

static const double START = 1000;
static const double INTERVAL = MARKED_INTERVAL_MICROSECONDS / 1e6;
static char streams[MOST_UNMARKED_STREAMS + 1];

// Makes calls on one stream at a steady rate, as flights.c does, and counts those that are marked.
static size_t count_marked(UnmarkedCalls *unmarked, size_t calls, double start, double gap) {
    size_t marked = 0;
    size_t taken = 0;
    for (size_t i = 0; i < calls; i++) {
        if (!unmarked_calls_add(unmarked, streams, i + 1, marked, start + (double)i * gap)) {
            UnmarkedRun run = {0};
            unmarked_calls_take(unmarked, streams, &run);
            for (size_t k = 0; k < run.count; k++) {
                assert_int_equal(run.calls[k], i + 1 - run.count + k);
            }
            assert_true(run.count == 0 || run.marked_before == marked);
            taken += run.count;
            marked++;
            assert_int_equal(taken + marked, i + 1);
        }
    }
    return marked;
}

TEST(calls_that_come_slowly_are_all_marked) {
    assert_int_equal(count_marked(&(UnmarkedCalls){0}, 100000, START, 1.01 * INTERVAL), 100000);
}

TEST(a_burst_is_marked_again_after_a_pause) {
    UnmarkedCalls unmarked = {0};
    assert_int_equal(count_marked(&unmarked, MARKED_BURST, START, 0), MARKED_BURST);
    assert_int_equal(count_marked(&unmarked, MARKED_BURST + 1, START + 1, 0), MARKED_BURST);
}

TEST(of_quick_calls_one_is_marked_in_each_interval) {
    size_t marked = count_marked(&(UnmarkedCalls){0}, 40000, START, INTERVAL / 4);
    assert_in_range(marked, 10000 + MARKED_BURST - 2, 10000 + MARKED_BURST);
}

TEST(only_so_many_calls_in_a_row_go_without_marks) {
    size_t calls = MARKED_BURST + 10 * (MOST_UNMARKED_IN_A_ROW + 1);
    assert_int_equal(count_marked(&(UnmarkedCalls){0}, calls, START, 0), MARKED_BURST + 10);
}

TEST(each_stream_has_its_own_calls_and_one_too_many_is_marked) {
    UnmarkedCalls unmarked = {0};
    count_marked(&unmarked, MARKED_BURST, START, 0);
    for (size_t i = 0; i <= MOST_UNMARKED_STREAMS; i++) {
        assert_int_equal(unmarked_calls_add(&unmarked, &streams[i], 500 + i, 7, START),
                         i < MOST_UNMARKED_STREAMS);
    }
    UnmarkedRun run = {0};
    unmarked_calls_take(&unmarked, &streams[MOST_UNMARKED_STREAMS], &run);
    assert_int_equal(run.count, 0);
    unmarked_calls_take(&unmarked, &streams[2], &run);
    assert_true(run.count == 1 && run.calls[0] == 502 && run.stream == &streams[2]);
    assert_true(unmarked_calls_add(&unmarked, &streams[MOST_UNMARKED_STREAMS], 600, 7, START));
}
