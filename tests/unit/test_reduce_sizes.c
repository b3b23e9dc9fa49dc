// The search for small sizes, with a worker whose call is wrong only for some sizes and one data
// set.
#include "replay/search/reducer.h"
#include "replay/verdict/output_faults.h"
#include "report/replay/reduce_report.h"
#include "tests/unit/planned.h"

static bool (*is_wrong)(int64_t rows, int64_t length);
static int64_t rows_of_another_bug;
static Text kept;

static void write_log(Text *log, int64_t rows, int64_t length) {
    text_printf(log,
                "I! CuDNN (v91900) function cudnnScaleTensor() called:\n"
                "i!     handle: type=cudnnHandle_t; streamId=(nil) (defaultStream);\n"
                "i!     srcDestDesc: type=cudnnTensorDescriptor_t:\n"
                "i!         dataType: type=cudnnDataType_t; val=CUDNN_DATA_FLOAT (0);\n"
                "i!         nbDims: type=int; val=4;\n"
                "i!         dimA: type=int; val=[1,1,%lld,%lld];\n"
                "i!         strideA: type=int; val=[%lld,%lld,%lld,1];\n"
                "i!     srcDestData: location=dev; addr=0x7f0000000000;\n"
                "i!     alpha: type=CUDNN_DATA_FLOAT; val=2.000000;\n"
                "i! Time: 2026-01-02T03:04:05.000006 (0d+0h+0m+0s since start)\n"
                "i! Process=1; Thread=1; GPU=0; Handle=0x1000; StreamId=(nil) (defaultStream).\n\n",
                (long long)rows, (long long)length, (long long)rows * length,
                (long long)rows * length, (long long)length);
}

static void worker(Plan *plan, const ReplayOptions *options, const Channel *channel) {
    channel_send(channel, MESSAGE_READY, &(Machine){.version = 91900}, sizeof(Machine));
    PlanCursor cursor = {.next = channel->start};
    while (plan_next(plan, &cursor)) {
        const int64_t *dims = cursor.step.recipe->buffers[0].shape.dims.items;
        Text log = {0};
        write_log(&log, dims[2], dims[3]);
        if (options->relog >= 0) {
            dprintf(options->relog, "%s", text_string(&log));
        }
        text_free(&log);
        channel->progress->step = cursor.offset;
        if ((options->stress || options->data == DATA_LOW_SCORES) && is_wrong(dims[2], dims[3])) {
            Attempt attempt = {ATTEMPT_UNSOUND, .data = "low-scores", .cause = CHECK_NOT_FINITE,
                               .faulty_outputs = dims[2] == rows_of_another_bug};
            channel_send(channel, MESSAGE_ATTEMPT, &attempt, sizeof attempt);
        }
    }
    channel_send(channel, MESSAGE_DONE, NULL, 0);
}

static bool keep(Reduction *reduction, FILE *log) {
    (void)reduction;
    text_clear(&kept);
    for (char line[400]; fgets(line, sizeof line, log) != NULL;) {
        text_add(&kept, line);
    }
    return true;
}

static bool add_call(void *context, const Call *call) {
    Reduction *reduction = context;
    excerpt_add(reduction->excerpt, call);
    return plan_add_call(reduction->whole->plan, call);
}

static void assert_log_names_its_data(void) {
    Job job = {0};
    job_read_bytes(&job, "small", text_slice(&kept), (JobVisitor){0});
    assert_string_equal(job.environment.failing_data, "low-scores");
    assert_int_equal(job.environment.remade, REMADE_UNLOGGED);
    job_free(&job);
}

// Reduces 8 rows of the logged length with --stress. Gives the report, which the caller frees.
static char *reduce(int64_t logged, int64_t rows, int64_t length, uint64_t most_tries) {
    Text log = {0};
    write_log(&log, 8, logged);
    Planned planned = {.plan.job = &planned.job, .results.plan = &planned.plan};
    Excerpt excerpt = {&planned.job, .selection = selection_new()};
    Reduction reduction = {&excerpt, &planned.results, .worker = worker, .keep = keep};
    job_read_bytes(&planned.job, "log", text_slice(&log),
                   (JobVisitor){&reduction, add_call, .keeps_raw = true});
    assert_true(excerpt_finish(&excerpt));
    ReplayOptions options = {
        .time_limit = 600, .relog = -1, .values.scale = 1, .check = true, .stress = true};
    assert_int_equal(supervisor_run(&planned.results, &options, worker, NULL, &reduction.error),
                     REPLAY_RAN);
    reduction.failure = reduction_choose_failure(&planned.results);
    reduction_run(&reduction, true);
    assert_null(reduction.shapes_problem);
    assert_int_equal(reduction.sizes.items[0].shrunk, rows);
    assert_int_equal(reduction.sizes.items[1].shrunk, length);
    assert_in_range(reduction.tries, 1, most_tries);
    for (size_t i = 0; i < reduction.tried.count; i++) {
        const TriedSizes *tried = &reduction.tried.items[i];
        TryOutcome failure =
            tried->sizes.items[0] == rows_of_another_bug ? TRY_FAILS_OTHERWISE : TRY_FAILS_ALIKE;
        assert_int_equal(tried->outcome, is_wrong(tried->sizes.items[0], tried->sizes.items[1])
                                             ? failure
                                             : TRY_PASSES);
    }
    assert_log_names_its_data();
    char *report = NULL;
    FILE *out = open_memstream(&report, &(size_t){0});
    reduce_write_text(out, &reduction, "small.log");
    fclose(out);
    reduction_free(&reduction);
    selection_free(excerpt.selection);
    excerpt_free(&excerpt);
    planned_free(&planned);
    text_free(&log);
    text_free(&kept);
    return report;
}

static bool has_half_a_tile(int64_t rows, int64_t length) {
    (void)rows;
    return length % 128 == 64;
}

TEST(a_length_keeps_its_remainder_and_the_report_says_what_was_tried) {
    is_wrong = has_half_a_tile;
    char *report = reduce(704, 1, 64, 14);
    assert_non_null(strstr(report, "fails too at 64, 192, 448;"));
    assert_non_null(strstr(report, "succeeds at 1, 32, 48, 63, 128, 256, 512"));
    assert_non_null(strstr(report, "cudnnlog replay --check --fill low-scores small.log"));
    free(report);
}

TEST(a_size_at_which_other_outputs_are_wrong_is_another_failure) {
    is_wrong = has_half_a_tile;
    rows_of_another_bug = 1;
    char *report = reduce(704, 2, 64, 16);
    rows_of_another_bug = 0;
    assert_non_null(strstr(report, "fails too at 2; fails in another way at 1"));
    free(report);
}

static bool has_an_odd_end_after_whole_tiles(int64_t rows, int64_t length) {
    return rows >= 3 && length > 1000 && length % 16 == 5;
}

TEST(a_failure_that_needs_many_tiles_keeps_as_few_as_it_can) {
    is_wrong = has_an_odd_end_after_whole_tiles;
    free(reduce(30005, 3, 1013, 40));
}

static bool is_long(int64_t rows, int64_t length) {
    return rows * length > 1234;
}

TEST(a_plain_limit_is_still_found_exactly) {
    is_wrong = is_long;
    free(reduce(3000, 1, 1235, 25));
}
