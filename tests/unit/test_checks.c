// Whose fault an output is, and what the reports say about checks.
#include <stdio.h>

#include "base/json.h"
#include "replay/verdict/output_faults.h"
#include "report/replay/replay_report.h"
#include "tests/unit/planned.h"

enum { ELEMENTS = 12 };
static const bool MILD = false, HARD = true;

static void assert_judged(OutputFindings output, bool is_hard_data, CheckKind kind,
                          const char *words) {
    output.name = "y";
    output.shape = (RefShape){2, {3, 4, 1, 1, 1, 1, 1, 1}};
    Text faults = {0};
    assert_int_equal(judge_output(&output, is_hard_data, &faults), kind);
    assert_contains(text_string(&faults), words);
    assert_int_equal(faults.size > 0, kind != CHECK_NONE);
    text_free(&faults);
}

TEST(nan_where_the_reference_is_finite_is_the_fault_of_cudnn_on_any_data) {
    const RefComparison nan = {ELEMENTS, ELEMENTS, .wrong = 2, .not_finite = 2,
                               .worst = {6, NAN, 0.5, 0.1}};
    for (int is_hard = 0; is_hard <= 1; is_hard++) {
        assert_judged((OutputFindings){.not_finite = {2, 6}, .comparison = &nan}, is_hard,
                      CHECK_NOT_FINITE,
                      "y has 2 elements of NaN or Inf, the first at [1,2], where the reference is "
                      "finite and fits the type (0.5), so cuDNN is wrong");
    }
}

TEST(a_wrong_number_among_some_tiles_says_how_many_were_compared) {
    const RefComparison wrong = {ELEMENTS, 8, 8, .wrong = 1, .worst = {11, 3, 2, 0.25}};
    assert_judged(
        (OutputFindings){.comparison = &wrong}, HARD, CHECK_REFERENCE,
        "the worst at [2,3], among the 8 that were compared: cuDNN gives 3 and the reference 2");
}

TEST(an_overflow_of_the_reference_too_blames_the_data_and_only_mild_data) {
    const RefComparison both = {ELEMENTS, ELEMENTS, .unbounded = 3, .overflowed = 3};
    const OutputFindings output = {.not_finite = {3, 1}, .comparison = &both};
    assert_judged(output, MILD, CHECK_DATA_TOO_LARGE, "so the data is too large");
    assert_judged(output, HARD, CHECK_NONE, "");
}

TEST(nan_without_a_reference_blames_nobody) {
    const OutputFindings output = {.not_finite = {1, 0}};
    assert_judged(output, MILD, CHECK_NOT_FINITE, "there is no reference to tell");
    assert_judged(output, HARD, CHECK_NONE, "");
}

TEST(padding_may_stay_unwritten_and_other_elements_may_not) {
    const RefComparison padded = {ELEMENTS, ELEMENTS, 8, .undefined = 4};
    assert_judged((OutputFindings){.unwritten = {4, 8}, .comparison = &padded}, MILD, CHECK_NONE,
                  "");
    const RefComparison whole = {ELEMENTS, ELEMENTS, ELEMENTS, .wrong = 4, .not_finite = 4};
    assert_judged((OutputFindings){.unwritten = {4, 8}, .comparison = &whole}, HARD,
                  CHECK_UNWRITTEN, "4 elements left unwritten, the first at [2,0]");
}

TEST(results_that_nan_in_the_padding_spoils_are_not_called_wrong) {
    RefComparison spoiled = {ELEMENTS, ELEMENTS, 8, .undefined = 4, .wrong = 2};
    const OutputFindings output = {.comparison = &spoiled, .has_nan_padding = true};
    assert_judged(output, HARD, CHECK_READS_PADDING, "so cuDNN reads the padding");
    spoiled.not_finite = 2;
    spoiled.worst.got = NAN;
    assert_judged(output, HARD, CHECK_READS_PADDING, "NaN or Inf, the first");
}

// The log's convolution fails with this status. Here it does so only on stress data.
TEST(a_failure_on_stress_data_is_named_and_never_reproduced) {
    Planned planned;
    planned_read(&planned, "tests/data/odd_pointer.log");
    Results *results = &planned.results;
    results->options = (ReplayOptions){.check = true, .stress = true};
    const Attempt failure = {ATTEMPT_STATUS, "CUDNN_STATUS_BAD_PARAM_MISALIGNED_POINTER",
                             .data = "outliers"};
    PlanCursor cursor = {0};
    while (plan_next(&planned.plan, &cursor)) {
        if (cursor.step.logged->failed) {
            results_add_check(results, &cursor.step,
                              &(CheckRecord){"", {4000, 2999, .undefined = 1000}, .ratio = 0.25});
        }
        results_add(results, &cursor.step, cursor.step.logged->failed ? &failure : &(Attempt){0});
    }
    assert_int_equal(results_verdict(results), VERDICT_FAILED);
    char *report = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&report, &size);
    replay_write_json(out, results, 1);
    fflush(out);
    cJSON *document = cJSON_Parse(report);
    const cJSON *result = cJSON_GetObjectItem(document, "results")->child;
    assert_string_equal(cJSON_GetObjectItem(result, "data")->valuestring, "outliers");
    assert_int_equal(
        cJSON_GetObjectItem(cJSON_GetObjectItem(document, "elements"), "left_out")->valueint, 1);
    assert_contains(report, "It does not show that the sender had such data");
    assert_contains(report, "--check --fill outliers");
    replay_write_text(out, results, false);
    fclose(out);
    assert_contains(report, "99.9%");
    cJSON_Delete(document);
    free(report);
    VECTOR_FREE(&cursor.addresses);
    planned_free(&planned);
}

static bool warns_of_another_graph(uint64_t version_here) {
    Planned planned;
    planned_read(&planned, "tests/data/attention_backward.log.zst");
    planned.results.machine.version = version_here;
    PlanCursor cursor = {0};
    while (plan_next(&planned.plan, &cursor)) {
        bool computes = cursor.step.place.function->class == CALL_COMPUTE;
        results_add(&planned.results, &cursor.step,
                    &(Attempt){.kind = computes ? ATTEMPT_UNSOUND : ATTEMPT_SUCCEEDED});
    }
    Notes notes = replay_notes(&planned.results);
    bool warns = false;
    for (size_t i = 0; i < notes.count; i++) {
        warns |= strstr(text_string(&notes.items[i]), "may make another call") != NULL;
    }
    notes_free(&notes);
    VECTOR_FREE(&cursor.addresses);
    planned_free(&planned);
    return warns;
}

TEST(attention_that_fails_under_another_version_may_not_be_what_the_program_would_call) {
    assert_true(warns_of_another_graph(91400));
    assert_false(warns_of_another_graph(91900));
}
