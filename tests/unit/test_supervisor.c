// The supervisor, with workers that crash and hang as a real one does only by accident.
#include <signal.h>
#include <unistd.h>

#include "replay/supervisor/supervisor.h"
#include "tests/unit/planned.h"

enum { CALLS = 9, TROUBLED_CALL = 6 };

// Stands for the GPU work of one call. `one_by_one` is set when calls are waited for one by one.
static void (*trouble)(bool one_by_one);
static bool in_batches;

static void worker(Plan *plan, const ReplayOptions *options, const Channel *channel) {
    (void)options;
    channel_send(channel, MESSAGE_READY, &(Machine){.version = 91900}, sizeof(Machine));
    Progress *progress = channel->progress;
    PlanCursor cursor = {.next = channel->start};
    while (plan_next(plan, &cursor)) {
        progress->step = cursor.offset;
        progress->ticks++;
        bool one_by_one = !in_batches || cursor.offset < channel->one_by_one_until;
        if (cursor.step.place.number == TROUBLED_CALL) {
            trouble(one_by_one);
        }
        progress->others_pending = !one_by_one;
        progress->confirmed = one_by_one ? cursor.next : progress->confirmed;
    }
    channel_send(channel, MESSAGE_DONE, NULL, 0);
}

static void assert_only_the_troubled_call_fails(double time_limit, const char *message) {
    Planned planned;
    planned_read(&planned, "samples/half_bwd_filter_algo1-v7605.log");
    Error error;
    ReplayOptions options = {.time_limit = time_limit, .relog = -1};
    assert_int_equal(supervisor_run(&planned.results, &options, worker, NULL, &error), REPLAY_RAN);
    assert_int_equal(planned.results.outcomes[OUTCOME_OK], CALLS - 1);
    assert_int_equal(planned.results.results.count, 1);
    const Result *result = &planned.results.results.items[0];
    assert_int_equal(result->place.number, TROUBLED_CALL);
    assert_int_equal(result->outcome, OUTCOME_FAILED);
    assert_contains(result->message, message);
    planned_free(&planned);
}

static void crash(bool one_by_one) {
    (void)one_by_one;
    raise(SIGKILL);
}

static void crash_only_in_a_batch(bool one_by_one) {
    if (!one_by_one) {
        raise(SIGKILL);
    }
}

static void hang(bool one_by_one) {
    (void)one_by_one;
    pause();
}

TEST(a_crash_names_its_call_and_the_replay_goes_on) {
    trouble = crash;
    for (int batched = 0; batched <= 1; batched++) {
        in_batches = batched;
        assert_only_the_troubled_call_fails(600, "crashed with signal 9");
    }
}

TEST(a_crash_that_does_not_come_again_is_still_reported) {
    trouble = crash_only_in_a_batch;
    in_batches = true;
    assert_only_the_troubled_call_fails(600, "did not happen again");
}

TEST(a_hang_is_stopped) {
    trouble = hang;
    in_batches = false;
    assert_only_the_troubled_call_fails(2, "made no progress for 2 s");
}

// The last call has three trials, and the second brings the worker down. So may the stage before
// them.
static enum { ONLY_A_TRIAL, ALSO_THE_CALL, ALSO_BUILDING_AHEAD } crashing;

static void sweeping_worker(Plan *plan, const ReplayOptions *options, const Channel *channel) {
    (void)options;
    channel_send(channel, MESSAGE_READY, &(Machine){.version = 91900}, sizeof(Machine));
    PlanCursor cursor = {.next = channel->start};
    while (plan_next(plan, &cursor)) {
        channel->progress->step = cursor.offset;
    }
    if (crashing == ALSO_THE_CALL && channel->trials_done == 0) {
        raise(SIGKILL);
    }
    if (crashing == ALSO_BUILDING_AHEAD && !channel->builds_plans_singly) {
        channel->progress->trial_number = TRIAL_BUILDING_AHEAD;
        raise(SIGKILL);
    }
    for (uint64_t trial = 0; trial < 3; trial++) {
        if (FIRST_TRIAL + trial <= channel->trials_done) {
            continue;
        }
        channel->progress->trial_number = FIRST_TRIAL + trial;
        if (trial == 1) {
            raise(SIGKILL);
        }
        channel->progress->trial_number = 0;
        channel_send(channel, MESSAGE_TRIAL, &(Measurement){.workspace = trial},
                     sizeof(Measurement));
    }
    channel_send(channel, MESSAGE_DONE, NULL, 0);
}

TEST(a_trial_that_crashes_is_a_row_and_the_sweep_goes_on) {
    for (crashing = ONLY_A_TRIAL; crashing <= ALSO_BUILDING_AHEAD; crashing++) {
        Planned planned;
        planned_read(&planned, "samples/half_bwd_filter_algo1-v7605.log");
        Error error;
        ReplayOptions options = {.time_limit = 600, .relog = -1, .sweep = true};
        assert_int_equal(supervisor_run(&planned.results, &options, sweeping_worker, NULL, &error),
                         REPLAY_RAN);
        assert_int_equal(planned.results.outcomes[OUTCOME_OK], CALLS - (crashing == ALSO_THE_CALL));
        assert_int_equal(planned.results.trials.count, 3);
        assert_contains(planned.results.trials.items[1].measurement.detail,
                        "crashed with signal 9");
        assert_int_equal(planned.results.trials.items[2].measurement.workspace, 2);
        planned_free(&planned);
    }
}

static void die_while_starting(Plan *plan, const ReplayOptions *options, const Channel *channel) {
    (void)plan, (void)options, (void)channel;
    raise(SIGKILL);
}

TEST(a_library_that_crashes_on_loading_is_no_result_of_a_call) {
    Planned planned;
    planned_read(&planned, "samples/half_bwd_filter_algo1-v7605.log");
    Error error;
    ReplayOptions options = {.time_limit = 600, .relog = -1};
    assert_int_equal(supervisor_run(&planned.results, &options, die_while_starting, NULL, &error),
                     REPLAY_UNAVAILABLE);
    assert_contains(error.message, "loading cuDNN");
    assert_int_equal(planned.results.results.count, 0);
    planned_free(&planned);
}
