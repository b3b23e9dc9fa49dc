#include "replay/worker/examination.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

#include "base/clock.h"
#include "replay/checks/timing.h"

static bool cannot_check(Submission *submission, int error) {
    batch_wait(&submission->executor->batch);
    return attempt_end(submission->attempt, ATTEMPT_NOT_MADE,
                       "it cannot be checked, which takes memory beside its own %s: %s",
                       figure_bytes(submission->buffers->bytes).text,
                       cudaGetErrorString((cudaError_t)error));
}

static bool finish_filling(Submission *submission) {
    pressure_lift(&submission->executor->memory.pressure);
    return device_memory_finish_filling(&submission->executor->memory, submission->attempt);
}

bool examination_poison_gaps(Submission *submission) {
    if (!finish_filling(submission)) {
        return false;
    }
    int error = checker_poison_gaps(&submission->executor->checker, submission->buffers);
    return error == 0 || cannot_check(submission, error);
}

bool examination_store_forward(Submission *submission, const RefProgram *program) {
    Executor *executor = submission->executor;
    double start = clock_seconds();
    if (!finish_filling(submission)) {
        return false;
    }
    int error = checker_store(&executor->checker, submission->buffers, program);
    submission->reference_seconds += clock_seconds() - start;
    return error == 0 || cannot_check(submission, error);
}

bool examination_snapshot(Submission *submission) {
    int error = checker_snapshot(&submission->executor->checker, submission->buffers);
    return error == 0 || cannot_check(submission, error);
}

static void remark_on_share(Batch *batch, const ElementCounts *counts) {
    if (elements_left_out(counts) > 0) {
        batch_remark(batch, MESSAGE_NOT_COMPARED,
                     "the whole reference would take too long, so only tiles with %.2g%% of the "
                     "output elements were compared",
                     100 * (double)counts->compared / (double)counts->elements);
    }
    if (counts->unbounded > 0) {
        batch_remark(batch, MESSAGE_NOT_COMPARED,
                     "on this data the reference has no error bound for some output elements, "
                     "because a type may overflow on the way to them");
    }
    if (counts->vague > counts->compared / 2) {
        batch_remark(batch, MESSAGE_NOT_COMPARED,
                     "most of its output elements may be off by as much as their value, so the "
                     "comparison finds only large errors");
    }
}

static void remark_on_check(const Submission *submission, const CheckResult *result) {
    Batch *batch = &submission->executor->batch;
    const CheckPlan *checks = submission->recipe->checks;
    batch->channel->progress->checked++;
    batch->channel->progress->compared += result->counts.compared > 0;
    if (result->unjudged != NULL) {
        batch_remark(batch, MESSAGE_ASSUMED, "%s, so it was checked for stray writes only",
                     result->unjudged);
    }
    // saved_comparison_make says what was not compared on saved values.
    if (result->unjudged != NULL || checks == NULL || recipe_has_saved_data(submission->recipe)) {
        return;
    }
    const Placements *placements = &submission->buffers->placements;
    bool is_separated = false;
    for (size_t i = 0; i < placements->count; i++) {
        is_separated |= placements->items[i].is_separated;
    }
    if (is_separated) {
        batch_remark(batch, MESSAGE_ASSUMED,
                     "some of its tensors share one address in the log, and each got memory of its "
                     "own for the checks");
    }
    if (checks->no_forward != NULL) {
        batch_remark(batch, MESSAGE_ASSUMED,
                     "it got random numbers for the results of its forward call, because %s",
                     checks->no_forward);
    }
    if (checks->reference == NULL) {
        batch_remark(batch, MESSAGE_NOT_COMPARED, "%s", checks->no_reference);
        return;
    }
    for (size_t i = 0; i < checks->reference->unchecked_count; i++) {
        batch_remark(batch, MESSAGE_NOT_COMPARED, "%s", checks->reference->unchecked[i]);
    }
    remark_on_share(batch, &result->counts);
}

static void report_check(const Submission *submission, const CheckResult *result) {
    if (submission->trial != NULL) {
        Measurement *measurement = &submission->trial->measurement;
        measurement->error = result->counts.compared > 0 ? result->relative_error : -1;
        measurement->ratio = result->counts.compared > 0 ? result->ratio : -1;
        measurement->varies = result->varies;
        measurement->repeated = result->repeated;
        return;
    }
    if (result->error != 0) {
        return;
    }
    const Channel *channel = submission->executor->batch.channel;
    CheckRecord record = {
        .counts = result->counts, .ratio = result->ratio, .seconds = submission->reference_seconds};
    memcpy(record.data, channel->progress->data, sizeof record.data);
    snprintf(record.fault, sizeof record.fault, "%s", text_string(&result->faults));
    channel_send(channel, MESSAGE_CHECKED, &record, sizeof record);
    if (submission_is_logged(submission)) {
        remark_on_check(submission, result);
    }
}

bool examination_check(Submission *submission, Launch launch, const Action *action) {
    Executor *executor = submission->executor;
    batch_wait(&executor->batch);
    pressure_lift(&executor->memory.pressure);
    // The log says nothing about an engine that the heuristics or a sweep chose.
    bool other_engine =
        submission->trial != NULL ||
        (submission->adapted && submission->recipe->function->reissue == REISSUE_GRAPH);
    const RefProgram program =
        ref_for_engine(action->program != NULL ? *action->program : (RefProgram){0},
                       submission->notes, !other_engine);
    const CheckRules rules = {action->program != NULL ? &program : NULL, action->is_hard_data,
                              action->may_vary || other_engine, action->seconds,
                              submission->call->data == DATA_NAN_PADDING};
    double start = clock_seconds();
    CheckResult result = check_call(&executor->checker, submission->buffers, launch, &rules);
    submission->reference_seconds += clock_seconds() - start;
    report_check(submission, &result);
    submission->reference_seconds = 0;
    submission->attempt->cause = (int)result.first_fault;
    submission->attempt->faulty_outputs = result.faulty_outputs;
    bool passed = result.error != 0
                      ? cannot_check(submission, result.error)
                      : result.faults.size == 0 ||
                            attempt_end(submission->attempt, ATTEMPT_UNSOUND, "failed a check: %s",
                                        text_string(&result.faults));
    // An engine with wrong results is timed too, to tell what it costs to avoid it.
    Trial *trial = submission->trial;
    if (trial != NULL && result.error == 0 && !passed &&
        !timing_measure_trial(launch, submission->buffers->stream, trial->best_seconds,
                              &trial->measurement)) {
        trial->measurement.seconds = 0;
    }
    text_free(&result.faults);
    return passed;
}

bool examination_time(Submission *submission, Launch launch) {
    Executor *executor = submission->executor;
    Measurement timing = {.is_logged = !submission->has_other_engine};
    Trial *trial = submission->trial;
    void *stream = submission->buffers->stream;
    batch_wait(&executor->batch);
    pressure_lift(&executor->memory.pressure);
    if (trial != NULL
            ? !timing_measure_trial(launch, stream, trial->best_seconds, &trial->measurement)
            : !timing_measure(launch, stream, &timing.seconds, &timing.spread)) {
        return attempt_end(submission->attempt, ATTEMPT_UNSOUND,
                           "succeeded, and then failed while it was being timed");
    }
    if (trial == NULL) {
        channel_send(executor->batch.channel, MESSAGE_TIMING, &timing, sizeof timing);
    }
    return true;
}
