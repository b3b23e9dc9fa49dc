#include "replay/worker/handle_call.h"

// Both calls use the GPU, and a fault in them must not be blamed on earlier calls.
static bool start_new_batch(Submission *submission) {
    batch_wait(&submission->executor->batch);
    batch_will_launch(&submission->executor->batch, NULL, 0);
    return true;
}

static int create(void *context) {
    const Submission *submission = context;
    Executor *executor = submission->executor;
    void *handle = NULL;
    int status = executor->library.create(&handle);
    *handles_slot(&executor->handles, submission->call->handle) =
        (LocalHandle){.handle = status == 0 ? handle : NULL};
    return status;
}

// If the log does not show the handle being made, one is made now. Its stream is left alone.
static bool provide_handle(Submission *submission, bool may_change_engine) {
    (void)may_change_engine;
    Handles *handles = &submission->executor->handles;
    int slot = submission->call->handle;
    return handles_slot(handles, slot)->handle != NULL ||
           handles_use(handles, slot, 0, submission->attempt) != NULL;
}

static int destroy(void *context) {
    const Submission *submission = context;
    Executor *executor = submission->executor;
    LocalHandle *local = handles_slot(&executor->handles, submission->call->handle);
    int status = executor->library.destroy(local->handle);
    *local = (LocalHandle){0};
    return status;
}

const CallKind create_handle_call = {.bind = start_new_batch, .run = create};
const CallKind destroy_handle_call = {provide_handle, .bind = start_new_batch, .run = destroy};
