// A false "reproduced" is the worst answer, so most of these are ways not to give one.
#include "tests/unit/planned.h"

static const Machine SAME = {91900, .device.name = "NVIDIA H100 80GB HBM3"};
static const Machine OTHER_GPU = {91900, .device.name = "NVIDIA A100"};
static const Machine OTHER_CUDNN = {91400, .device.name = "NVIDIA H100 80GB HBM3"};

#define MISALIGNED "CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER"
#define LOGGED_REASON "uintptr_t(vars.getXData()) % fprop.getXAlignment() != 0"

// Every call succeeds but those of `function`.
static const char *verdict_of(const char *log, const Machine *machine, const char *function,
                              Attempt attempt) {
    Planned planned;
    planned_read(&planned, log);
    planned.results.machine = *machine;
    PlanCursor cursor = {0};
    while (plan_next(&planned.plan, &cursor)) {
        bool chosen = function_is(cursor.step.place.function, function);
        results_add(&planned.results, &cursor.step, chosen ? &attempt : &(Attempt){0});
    }
    const char *verdict = verdict_name(results_verdict(&planned.results));
    VECTOR_FREE(&cursor.addresses);
    planned_free(&planned);
    return verdict;
}

static const char *odd_pointer(const Machine *machine, Attempt attempt) {
    return verdict_of("tests/data/odd_pointer.log", machine, "cudnnConvolutionForward", attempt);
}

TEST(the_same_status_and_reason_reproduce) {
    Attempt same = {ATTEMPT_STATUS, MISALIGNED, .reason = LOGGED_REASON};
    assert_string_equal(odd_pointer(&SAME, same), "reproduced");
    assert_string_equal(odd_pointer(&OTHER_CUDNN, same), "reproduced");
}

TEST(success_does_not_reproduce) {
    assert_string_equal(odd_pointer(&SAME, (Attempt){0}), "not_reproduced");
}

TEST(another_status_does_not_reproduce) {
    Attempt other = {ATTEMPT_STATUS, "CUDNN_STATUS_NOT_SUPPORTED", .reason = LOGGED_REASON};
    assert_string_equal(odd_pointer(&SAME, other), "failed");
}

TEST(another_reason_does_not_reproduce) {
    Attempt other = {ATTEMPT_STATUS, MISALIGNED, .reason = "workspace is too small"};
    assert_string_equal(odd_pointer(&SAME, other), "failed");
    assert_string_equal(odd_pointer(&OTHER_GPU, other), "failed");
    assert_string_equal(odd_pointer(&OTHER_CUDNN, other), "failed");
}

TEST(another_wording_reproduces_only_on_another_machine) {
    Attempt reworded = {ATTEMPT_STATUS, MISALIGNED, .reason = "!is_aligned(x)"};
    assert_string_equal(odd_pointer(&SAME, reworded), "failed");
    assert_string_equal(odd_pointer(&OTHER_CUDNN, reworded), "reproduced");
}

TEST(a_crash_a_fault_or_a_refusal_on_the_way_does_not_reproduce) {
    for (AttemptKind kind = ATTEMPT_REFUSED; kind <= ATTEMPT_DIFFERS; kind++) {
        Attempt attempt = {kind, MISALIGNED, .reason = LOGGED_REASON};
        assert_string_equal(odd_pointer(&SAME, attempt), "failed");
    }
}

TEST(a_translated_call_or_a_short_workspace_does_not_reproduce) {
    Attempt attempt = {ATTEMPT_STATUS, MISALIGNED, .translated = true};
    assert_string_equal(odd_pointer(&OTHER_CUDNN, attempt), "failed");
    attempt = (Attempt){ATTEMPT_STATUS, MISALIGNED, .short_of_workspace = true};
    assert_string_equal(odd_pointer(&OTHER_CUDNN, attempt), "failed");
}

TEST(a_failure_before_the_logged_one_decides) {
    Attempt crash = {.kind = ATTEMPT_CRASH};
    assert_string_equal(verdict_of("tests/data/odd_pointer.log", &SAME, "cudnnCreate", crash),
                        "failed");
}

TEST(a_failure_that_could_not_be_reissued_is_incomplete) {
    assert_string_equal(odd_pointer(&SAME, (Attempt){.kind = ATTEMPT_NOT_MADE}), "incomplete");
}

TEST(a_log_without_statuses_is_never_reproduced) {
    Attempt refusal = {ATTEMPT_STATUS, .status = "CUDNN_STATUS_BAD_PARAM"};
    assert_string_equal(verdict_of("samples/half_bwd_filter_algo1-v7605.log", &SAME,
                                   "cudnnConvolutionBackwardFilter", refusal),
                        "failed");
}

static const char *recorded_fault(Attempt attempt) {
    return verdict_of("tests/data/recorded_fault.log", &SAME,
                      "cudnnBatchNormalizationForwardTrainingEx", attempt);
}

TEST(only_the_same_fault_in_the_call_itself_reproduces) {
    enum { ILLEGAL_ADDRESS = 700, MISALIGNED_ADDRESS = 716 };
    Attempt fault = {ATTEMPT_FAULT, .cause = MISALIGNED_ADDRESS, .call_faulted = true};
    assert_string_equal(recorded_fault(fault), "reproduced");
    fault.cause = ILLEGAL_ADDRESS;
    assert_string_equal(recorded_fault(fault), "failed");
    assert_string_equal(recorded_fault((Attempt){ATTEMPT_FAULT, .cause = MISALIGNED_ADDRESS}),
                        "failed");
    assert_string_equal(recorded_fault((Attempt){0}), "not_reproduced");
}
