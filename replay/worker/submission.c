#include "replay/worker/submission.h"

#include <unistd.h>

#include "replay/verdict/verify.h"
#include "replay/worker/kernel_trace.h"

static void take_own_log(Executor *executor, Text *text) {
    Error error;
    if (!own_log_take(&executor->library.log, text, &error)) {
        channel_send_text(executor->batch.channel, MESSAGE_BROKEN, error.message);
        _exit(0);
    }
}

static bool traces_kernels(const Submission *submission) {
    return submission->executor->options->list_kernels && submission_is_logged(submission) &&
           submission->executor->batch.launched;
}

void submission_begin_call(Submission *submission) {
    Executor *executor = submission->executor;
    if (traces_kernels(submission)) {
        kernel_trace_collect(&executor->batch, false);
    }
    // What cuDNN has logged so far is not about this call. Discarding it costs a system call, so
    // that is done only where it could be mistaken for this call's, and once in each batch.
    if (executor->options->verify || executor->options->relog >= 0 ||
        submission->call->step->logged->failed || executor->batch.earlier_launches == 1) {
        take_own_log(executor, NULL);
    }
    batch_set_preparing(&executor->batch, submission->call->purpose == PURPOSE_FORWARD);
}

static bool verify(Submission *submission) {
    Executor *executor = submission->executor;
    Error difference;
    take_own_log(executor, &executor->relogged);
    if (!verify_relog(&submission->recipe->logged, text_slice(&executor->relogged), &difference)) {
        return attempt_end(submission->attempt, ATTEMPT_DIFFERS, "was not reissued as logged: %s",
                           difference.message);
    }
    executor->batch.channel->progress->verified++;
    return true;
}

bool submission_end_call(Submission *submission, int status) {
    Executor *executor = submission->executor;
    bool as_logged = true;
    text_clear(&executor->relogged);
    if (executor->options->verify && submission_is_logged(submission) && !submission->adapted &&
        !submission->recipe->from_message) {
        as_logged = verify(submission);
    }
    if (as_logged && status != 0) {
        library_explain_status(&executor->library, status, &executor->relogged,
                               submission->attempt);
        return false;
    }
    if (traces_kernels(submission)) {
        kernel_trace_collect(&executor->batch, true);
    }
    return as_logged;
}

void submission_adapted(Submission *submission, const char *message) {
    submission->adapted = true;
    if (submission_is_logged(submission)) {
        batch_remark(&submission->executor->batch, MESSAGE_ADAPTED, "%s", message);
    }
}

void submission_describe_shortfall(const Submission *submission, size_t buffer, uint64_t needed,
                                   Text *text) {
    const Buffer *logged = &submission->recipe->buffers[buffer];
    text_printf(text, "this cuDNN needs a larger %s (%s bytes) than the logged %s bytes",
                logged->role == ROLE_WORKSPACE ? "workspace" : logged->name,
                figure_count(needed).text, figure_count(logged->bytes).text);
}

bool submission_provide_own_handle(Submission *submission) {
    Executor *executor = submission->executor;
    void *handle = executor->own_handle;
    if (handle == NULL && !library_check(&executor->library, executor->library.create(&handle),
                                         "cudnnCreate", "a handle for it", submission->attempt)) {
        return false;
    }
    executor->own_handle = handle;
    return true;
}
