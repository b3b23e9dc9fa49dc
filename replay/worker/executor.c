#include "replay/worker/executor.h"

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

static bool traces_kernels(const Issue *issue) {
    return issue->executor->options->list_kernels && issue->is_logged_call &&
           issue->executor->batch.launched;
}

void issue_begin_call(Issue *issue) {
    Executor *executor = issue->executor;
    if (traces_kernels(issue)) {
        kernel_trace_collect(&executor->batch, false);
    }
    // What cuDNN has said so far is not about this call. Reading it costs a system call, which is
    // spent only where the difference matters.
    if (executor->options->verify || executor->options->relog >= 0 || issue->step->logged->failed ||
        executor->batch.earlier_launches == 1) {
        take_own_log(executor, NULL);
    }
    if (issue->under_pressure) {
        batch_wait(&executor->batch);
        pressure_apply(&executor->memory.pressure, executor->options->free_memory);
    }
    batch_set_preparing(&executor->batch, !issue->is_logged_call && issue->trial == NULL);
}

static bool verify(Issue *issue) {
    Executor *executor = issue->executor;
    Error difference;
    take_own_log(executor, &executor->relogged);
    if (!verify_relog(&issue->recipe->logged, text_slice(&executor->relogged), &difference)) {
        return attempt_end(issue->attempt, ATTEMPT_DIFFERS, "was not reissued as logged: %s",
                           difference.message);
    }
    executor->batch.channel->progress->verified++;
    return true;
}

bool issue_end_call(Issue *issue, int status) {
    Executor *executor = issue->executor;
    bool as_logged = true;
    text_clear(&executor->relogged);
    if (executor->options->verify && issue->is_logged_call && !issue->adapted &&
        !issue->recipe->from_message) {
        as_logged = verify(issue);
    }
    if (as_logged && status != 0) {
        library_explain_status(&executor->library, status, &executor->relogged, issue->attempt);
        return false;
    }
    if (as_logged && issue->trial == NULL) {
        device_memory_settle_state(&executor->memory, &issue->buffers,
                                   issue->step->keep_state || !issue->is_logged_call);
    }
    if (traces_kernels(issue)) {
        kernel_trace_collect(&executor->batch, true);
    }
    return as_logged;
}

void issue_adapted(Issue *issue, const char *message) {
    issue->adapted = true;
    if (issue->is_logged_call) {
        batch_remark(&issue->executor->batch, MESSAGE_ADAPTED, "%s", message);
    }
}

bool issue_provide_own_handle(Issue *issue) {
    Executor *executor = issue->executor;
    void *handle = executor->own_handle;
    if (handle == NULL && !library_check(&executor->library, executor->library.create(&handle),
                                         "cudnnCreate", "a handle for it", issue->attempt)) {
        return false;
    }
    executor->own_handle = handle;
    return true;
}

// Puts in the recipe's place what this library has instead of its function.
static bool translate_if_missing(Issue *issue) {
    Executor *executor = issue->executor;
    const Recipe *logged = issue->recipe;
    while (library_function(&executor->library, issue->recipe->function->name) == NULL) {
        const Recipe *translation = issue->recipe->translation;
        if (translation == NULL || executor->options->strict) {
            return attempt_end(issue->attempt, ATTEMPT_NOT_MADE, "this cuDNN does not have it%s",
                               translation != NULL ? ", and --strict forbids a translation" : "");
        }
        if (translation->skip_reason != NULL) {
            return attempt_end(issue->attempt, ATTEMPT_NOT_MADE,
                               "this cuDNN does not have it, and %s", translation->skip_reason);
        }
        issue->recipe = translation;
    }
    if (issue->recipe != logged) {
        Text message = {0};
        text_printf(&message, "this cuDNN has no %s, so %s was called; %s", logged->function->name,
                    issue->recipe->function->name, logged->translation_note);
        for (size_t i = 0; i < issue->recipe->assumptions.count; i++) {
            text_printf(&message, "; %s", issue->recipe->assumptions.items[i]);
        }
        issue_adapted(issue, text_string(&message));
        issue->attempt->translated = true;
        text_free(&message);
    }
    return true;
}

bool issue_recipe(Issue *issue) {
    Executor *executor = issue->executor;
    if (!translate_if_missing(issue)) {
        return false;
    }
    const Recipe *recipe = issue->recipe;
    issue->buffers = (CallBuffers){.step = issue->step, .recipe = recipe};
    if (recipe->function->reissue == REISSUE_CREATE_HANDLE ||
        recipe->function->reissue == REISSUE_DESTROY_HANDLE) {
        batch_wait(&executor->batch);
        batch_will_launch(&executor->batch, NULL, 0);
        issue_begin_call(issue);
        return issue_end_call(issue, recipe->function->reissue == REISSUE_CREATE_HANDLE
                                         ? handles_create(&executor->handles, issue->step)
                                         : handles_destroy(&executor->handles, issue->step));
    }
    if (recipe->function->reissue == REISSUE_IF_FAILED) {
        return issue_finalize(issue);
    }
    if (recipe_takes_handle(recipe)) {
        issue->handle = handles_use(&executor->handles, issue->step, issue->attempt);
        if (issue->handle == NULL) {
            return false;
        }
        issue->buffers.stream = issue->handle->stream;
    }
    placements_of_call(recipe, issue->addresses, &issue->buffers.placements);
    bool succeeded = recipe->function->reissue == REISSUE_ARGUMENTS ? issue_legacy_call(issue)
                                                                    : issue_graph_call(issue);
    call_buffers_free(&issue->buffers);
    return succeeded;
}

// A forward call that is refused is no result of its own: the backward call is still made.
static void make_missing_state(Issue *issue) {
    const Recipe *recipe = issue->recipe->forward;
    Attempt attempt = {0};
    Issue forward = {issue->executor, issue->step, issue->addresses, recipe, .attempt = &attempt};
    if (recipe->skip_reason != NULL) {
        attempt_end(&attempt, ATTEMPT_NOT_MADE, "%s", recipe->skip_reason);
    }
    Batch *batch = &issue->executor->batch;
    pressure_lift(&issue->executor->memory.pressure);
    bool made = recipe->skip_reason == NULL && issue_recipe(&forward);
    if (issue->trial != NULL) {
        return;
    }
    if (made) {
        batch_remark(batch, MESSAGE_ASSUMED,
                     "the call that made its state was not replayed, so %s was run first",
                     recipe->function->name);
    } else {
        batch_remark(batch, MESSAGE_ASSUMED,
                     "its state is synthetic: the call that made it was not replayed, and %s could "
                     "not be run in its place (%s)",
                     recipe->function->name,
                     attempt.detail[0] != '\0' ? attempt.detail : attempt.status);
    }
}

bool issue_provide_buffers(Issue *issue) {
    Executor *executor = issue->executor;
    if (issue->recipe->forward != NULL &&
        !device_memory_has_state(&executor->memory, &issue->buffers)) {
        make_missing_state(issue);
    }
    return device_memory_provide(&executor->memory, &executor->batch, &issue->buffers,
                                 issue->attempt);
}

// The limit is for the logged call alone: what the replay itself has to prepare gets all the
// memory.
static bool prepare_for_pressure(Executor *executor, const PlanCursor *cursor) {
    const Step *step = &cursor->step;
    Reissue reissue = step->recipe->function->reissue;
    if (!executor->options->limits_memory || cursor->offset < executor->options->limit_from ||
        (reissue == REISSUE_ARGUMENTS && !recipe_takes_handle(step->recipe))) {
        return false;
    }
    uint64_t key = hash_number(hash_number(step->recipe->index, step->handle), step->stream);
    if (map_get(&executor->prepared_under_pressure, key) == NULL ||
        reissue == REISSUE_CREATE_HANDLE || reissue == REISSUE_DESTROY_HANDLE) {
        map_put(&executor->prepared_under_pressure, key, executor);
        pressure_lift(&executor->memory.pressure);
    }
    return true;
}

void executor_make_step(Executor *executor, const PlanCursor *cursor, Attempt *attempt) {
    const Step *step = &cursor->step;
    if (executor->batch.channel->strikes[step->recipe->index] >= MOST_STRIKES) {
        attempt_end(attempt, ATTEMPT_NOT_MADE, "the same call has brought the replay down %d times",
                    MOST_STRIKES);
        return;
    }
    if (executor->process != step->place.thread->process) {
        batch_wait(&executor->batch);
        pressure_lift(&executor->memory.pressure);
        handles_release(&executor->handles);
        executor->process = step->place.thread->process;
    }
    bool same_machine =
        machine_matches(&executor->machine, step->version, step->place.thread->process->device);
    Issue issue = {
        .executor = executor,
        .step = step,
        .addresses = cursor->addresses.items,
        .recipe = step->recipe,
        .is_logged_call = true,
        .may_adapt = !same_machine && !executor->options->strict,
        .attempt = attempt,
        .under_pressure = prepare_for_pressure(executor, cursor),
    };
    issue_recipe(&issue);
}
