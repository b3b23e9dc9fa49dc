// Makes a call that is ready, with whatever the options ask for round it: repeats, checks, timing.
#include <cuda_runtime_api.h>
#include <inttypes.h>

#include "replay/checks/timing.h"
#include "replay/worker/executor.h"

// These add with atomics, in any order. A dropout's generator moves on with every call.
static bool may_vary(const Issue *issue) {
    const Recipe *recipe = issue->recipe;
    const Operation *operation = issue->step->recipe->operation;
    bool other_engine = issue->adapted && recipe->function->reissue == REISSUE_GRAPH;
    return issue->trial != NULL || other_engine || operation->choice.nondeterministic ||
           recipe->uses_random_states || recipe->sums_atomically ||
           recipe->ranking.function != NULL || operation == &further_operations ||
           algorithm_uses_atomics(operation->choice.algorithm) ||
           slice_is_any(slice_of(recipe->function->name),
                        "cudnnSpatialTfSamplerBackward|cudnnSpatialTfGridGeneratorBackward") ||
           (strcmp(recipe->function->name, "cudnnPoolingBackward") == 0 &&
            strstr(operation->problem.parameters, "pooling_max,") != NULL);
}

static bool is_checked(const Issue *issue) {
    return issue->trial != NULL || issue->executor->options->check;
}

static bool cannot_check(Issue *issue, int error) {
    batch_wait(&issue->executor->batch);
    return attempt_end(issue->attempt, ATTEMPT_NOT_MADE,
                       "it cannot be checked, which takes three times its %s of device memory: %s",
                       figure_bytes(issue->buffers.bytes).text,
                       cudaGetErrorString((cudaError_t)error));
}

static bool finish_check(Issue *issue, Launch launch) {
    Executor *executor = issue->executor;
    batch_wait(&executor->batch);
    pressure_lift(&executor->memory.pressure);
    CheckResult result = check_end(&executor->checker, &issue->buffers, launch, may_vary(issue));
    if (issue->trial != NULL) {
        issue->trial->measurement.error = result.compared ? result.accuracy.error : -1;
        issue->trial->measurement.varies = result.varies;
        issue->trial->measurement.repeated = result.repeated;
    } else if (result.error == 0) {
        if (result.unjudged != NULL) {
            batch_remark(&executor->batch, MESSAGE_ASSUMED,
                         "%s, so it was checked for stray writes only", result.unjudged);
        }
        executor->batch.channel->progress->checked++;
        executor->batch.channel->progress->compared += result.compared;
    }
    issue->attempt->cause = (int)result.first_fault;
    bool passed = result.error != 0
                      ? cannot_check(issue, result.error)
                      : result.faults.size == 0 ||
                            attempt_end(issue->attempt, ATTEMPT_UNSOUND, "failed a check: %s",
                                        text_string(&result.faults));
    text_free(&result.faults);
    return passed;
}

// Only the last round settles the call's state, so that every round finds the same.
static bool make_round(Issue *issue, Launch launch, bool is_last) {
    int error = is_checked(issue) ? check_begin(&issue->executor->checker, &issue->buffers) : 0;
    if (error != 0) {
        return cannot_check(issue, error);
    }
    issue_begin_call(issue);
    int status = launch.run(launch.context);
    return ((status == 0 && !is_last) || issue_end_call(issue, status)) &&
           (!is_checked(issue) || finish_check(issue, launch));
}

static bool make_rounds(Issue *issue, Launch launch, uint64_t rounds) {
    enum { ROUNDS_IN_A_BATCH = 128 };
    Executor *executor = issue->executor;
    for (uint64_t round = 1; round <= rounds; round++) {
        if (round % ROUNDS_IN_A_BATCH == 0) {
            batch_wait(&executor->batch);
        }
        if ((round > 1 &&
             !device_memory_fill(&executor->memory, &issue->buffers, issue->attempt)) ||
            !make_round(issue, launch, round == rounds)) {
            const char *detail = issue->attempt->detail;
            return rounds > 1 && attempt_end(issue->attempt, issue->attempt->kind,
                                             "%s%sin round %" PRIu64 " of %" PRIu64, detail,
                                             detail[0] != '\0' ? ", " : "", round, rounds);
        }
    }
    return true;
}

static bool measure(Issue *issue, Launch launch, Measurement *measurement) {
    batch_wait(&issue->executor->batch);
    pressure_lift(&issue->executor->memory.pressure);
    return timing_measure(launch, issue->buffers.stream, &measurement->seconds,
                          &measurement->spread) ||
           attempt_end(issue->attempt, ATTEMPT_UNSOUND,
                       "succeeded, and then failed while it was being timed");
}

bool issue_make_call(Issue *issue, Launch launch) {
    const ReplayOptions *options = issue->executor->options;
    if (issue->recipe->function->class != CALL_COMPUTE || issue->buffers.bytes == 0 ||
        !(issue->is_logged_call || issue->trial != NULL)) {
        issue_begin_call(issue);
        return issue_end_call(issue, launch.run(launch.context));
    }
    if (issue->trial != NULL) {
        for (size_t i = 0; i < issue->buffers.sizes.count; i++) {
            issue->trial->measurement.workspace += issue->recipe->buffers[i].role == ROLE_WORKSPACE
                                                       ? issue->buffers.sizes.items[i]
                                                       : 0;
        }
        return make_rounds(issue, launch, 1) && measure(issue, launch, &issue->trial->measurement);
    }
    Measurement timing = {0};
    if (!make_rounds(issue, launch, options->repeat) ||
        (options->bench && !measure(issue, launch, &timing))) {
        return false;
    }
    if (options->bench) {
        channel_send(issue->executor->batch.channel, MESSAGE_TIMING, &timing, sizeof timing);
    }
    return true;
}
