// The search for the fewest calls, with a worker whose last call fails only after certain others.
#include "replay/search/reducer.h"
#include "tests/unit/planned.h"

enum { CALLS = 300, FAILING = 250 };

static const int64_t *culprits; // ends with 0
static const char *status_without_them;
static Text kept;
static size_t kept_count;

// Each call sets its own number as a group count.
static void worker(Plan *plan, const ReplayOptions *options, const Channel *channel) {
    (void)options;
    channel_send(channel, MESSAGE_READY, &(Machine){.version = 91900}, sizeof(Machine));
    bool made[CALLS + 1] = {false};
    PlanCursor cursor = {.next = channel->start};
    while (plan_next(plan, &cursor)) {
        int64_t number = cursor.step.recipe->call.values[1].integer;
        bool primed = true;
        for (const int64_t *culprit = culprits; *culprit != 0; culprit++) {
            primed &= made[*culprit];
        }
        made[number] = true;
        channel->progress->step = cursor.offset;
        if (number == FAILING && (primed || status_without_them != NULL)) {
            Attempt attempt = {.kind = ATTEMPT_STATUS};
            snprintf(attempt.status, sizeof attempt.status, "%s",
                     primed ? "CUDNN_STATUS_INTERNAL_ERROR" : status_without_them);
            channel_send(channel, MESSAGE_ATTEMPT, &attempt, sizeof attempt);
        }
    }
    channel_send(channel, MESSAGE_DONE, NULL, 0);
}

static bool keep(Reduction *reduction, FILE *log) {
    (void)reduction;
    text_clear(&kept);
    char line[200];
    while (fgets(line, sizeof line, log) != NULL) {
        Slice rest = slice_of(line);
        if (slice_take(&rest, "i!     groupCount: type=int; val=")) {
            text_append(&kept, slice_trim(rest));
        }
    }
    kept_count++;
    return true;
}

static bool add_call(void *context, const Call *call) {
    Reduction *reduction = context;
    excerpt_add(reduction->excerpt, call);
    return plan_add_call(reduction->whole->plan, call);
}

static void assert_reduces_to(const int64_t *needed, const char *numbers) {
    Text log = {0};
    for (int number = 1; number <= CALLS; number++) {
        text_printf(&log,
                    "I! CuDNN (v91900) function cudnnSetConvolutionGroupCount() called:\n"
                    "i!     groupCount: type=int; val=%d;\n"
                    "i! Time: 2026-01-02T03:04:05.000006 (0d+0h+0m+0s since start)\n"
                    "i! Process=1; Thread=1; GPU=NULL; Handle=NULL; StreamId=NULL.\n\n",
                    number);
    }
    culprits = needed;
    kept_count = 0;
    Planned planned = {.plan.job = &planned.job, .results.plan = &planned.plan};
    Excerpt excerpt = {&planned.job, .selection = selection_new()};
    Reduction reduction = {&excerpt, &planned.results, .worker = worker, .keep = keep};
    job_read_bytes(&planned.job, "log", text_slice(&log),
                   (JobVisitor){&reduction, add_call, .keeps_raw = true});
    assert_true(excerpt_finish(&excerpt));
    ReplayOptions options = {.time_limit = 600, .relog = -1};
    assert_int_equal(supervisor_run(&planned.results, &options, worker, NULL, &reduction.error),
                     REPLAY_RAN);
    reduction.failure = reduction_choose_failure(&planned.results);
    reduction_run(&reduction, false);
    assert_int_equal(reduction.end, REPLAY_RAN);
    assert_string_equal(text_string(&kept), numbers);
    assert_true(needed[0] == 0 ? reduction.tries == 1 : kept_count > 2);
    reduction_free(&reduction);
    selection_free(excerpt.selection);
    excerpt_free(&excerpt);
    planned_free(&planned);
    text_free(&log);
    text_free(&kept);
}

TEST(the_failing_call_is_tried_alone_first) {
    assert_reduces_to((int64_t[]){0}, "250;");
}

TEST(one_earlier_call_is_found) {
    assert_reduces_to((int64_t[]){17, 0}, "17;250;");
}

TEST(calls_that_are_far_apart_are_all_kept) {
    assert_reduces_to((int64_t[]){1, 126, 249, 0}, "1;126;249;250;");
}

TEST(another_status_is_not_the_same_failure) {
    status_without_them = "CUDNN_STATUS_BAD_PARAM";
    assert_reduces_to((int64_t[]){40, 0}, "40;250;");
    status_without_them = NULL;
}
