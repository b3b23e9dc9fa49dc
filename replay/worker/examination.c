#include "replay/worker/examination.h"

#include <cuda_runtime_api.h>

#include "replay/checks/timing.h"

static bool cannot_check(Submission *submission, int error) {
    batch_wait(&submission->executor->batch);
    return attempt_end(submission->attempt, ATTEMPT_NOT_MADE,
                       "it cannot be checked, which takes three times its %s of device memory: %s",
                       figure_bytes(submission->buffers->bytes).text,
                       cudaGetErrorString((cudaError_t)error));
}

bool examination_snapshot(Submission *submission) {
    int error = check_begin(&submission->executor->checker, submission->buffers);
    return error == 0 || cannot_check(submission, error);
}

bool examination_check(Submission *submission, Launch launch, bool may_vary) {
    Executor *executor = submission->executor;
    batch_wait(&executor->batch);
    pressure_lift(&executor->memory.pressure);
    // The log does not say whether an engine that the heuristics chose is deterministic.
    bool other_engine =
        submission->adapted && submission->recipe->function->reissue == REISSUE_GRAPH;
    CheckResult result =
        check_end(&executor->checker, submission->buffers, launch, may_vary || other_engine);
    if (submission->trial != NULL) {
        Measurement *measurement = &submission->trial->measurement;
        measurement->error = result.compared ? result.accuracy.error : -1;
        measurement->varies = result.varies;
        measurement->repeated = result.repeated;
    } else if (result.error == 0) {
        if (result.unjudged != NULL) {
            batch_remark(&executor->batch, MESSAGE_ASSUMED,
                         "%s, so it was checked for stray writes only", result.unjudged);
        }
        executor->batch.channel->progress->checked++;
        executor->batch.channel->progress->compared += result.compared;
    }
    submission->attempt->cause = (int)result.first_fault;
    bool passed = result.error != 0
                      ? cannot_check(submission, result.error)
                      : result.faults.size == 0 ||
                            attempt_end(submission->attempt, ATTEMPT_UNSOUND, "failed a check: %s",
                                        text_string(&result.faults));
    text_free(&result.faults);
    return passed;
}

bool examination_time(Submission *submission, Launch launch) {
    Executor *executor = submission->executor;
    Measurement timing = {0};
    Measurement *measured = submission->trial != NULL ? &submission->trial->measurement : &timing;
    batch_wait(&executor->batch);
    pressure_lift(&executor->memory.pressure);
    if (!timing_measure(launch, submission->buffers->stream, &measured->seconds,
                        &measured->spread)) {
        return attempt_end(submission->attempt, ATTEMPT_UNSOUND,
                           "succeeded, and then failed while it was being timed");
    }
    if (submission->trial == NULL) {
        channel_send(executor->batch.channel, MESSAGE_TIMING, &timing, sizeof timing);
    }
    return true;
}
