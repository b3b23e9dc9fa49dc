#include "replay/worker/interpreter.h"

#include <inttypes.h>

#include "replay/worker/examination.h"
#include "replay/worker/graph_call.h"
#include "replay/worker/handle_call.h"
#include "replay/worker/legacy_call.h"
#include "replay/worker/saved_comparison.h"

enum { ROUNDS_IN_A_BATCH = 128 };

typedef struct {
    Submission submission;
    const CallKind *kind;
    size_t next, round_start; // indexes of actions
    uint64_t round, rounds;
    int status;
    bool left_state;
} Interpreter;

static const CallKind *kind_of(const Recipe *recipe) {
    switch (recipe->function->reissue) {
    case REISSUE_GRAPH:
        return &graph_call;
    case REISSUE_IF_FAILED:
        return &finalize_call;
    case REISSUE_CREATE_HANDLE:
        return &create_handle_call;
    case REISSUE_DESTROY_HANDLE:
        return &destroy_handle_call;
    default:
        return &legacy_call;
    }
}

static bool holds(const Submission *submission, When when) {
    const Step *step = submission->call->step;
    return when == WHEN_ALWAYS || (when == WHEN_ON_OTHER_MACHINE &&
                                   !machine_matches(&submission->executor->machine, step->version,
                                                    step->place.thread->process->device));
}

static void grow(Interpreter *interpreter, const Action *action) {
    Submission *submission = &interpreter->submission;
    Placement *placement = &submission->buffers->placements.items[action->buffer];
    uint64_t needed = holds(submission, action->when)
                          ? interpreter->kind->needed_bytes(submission, action->buffer)
                          : 0;
    if (needed <= placement->bytes) {
        return;
    }
    *placement = (Placement){placement->address, needed, .apart = true};
    if (action->is_adaptation) {
        Text message = {0};
        submission_describe_shortfall(submission, action->buffer, needed, &message);
        text_add(&message, ", and was given it");
        submission_adapted(submission, text_string(&message));
        text_free(&message);
    }
}

static void size_workspace(Interpreter *interpreter, const Action *action) {
    Submission *submission = &interpreter->submission;
    Placement *workspace = &submission->buffers->placements.items[action->buffer];
    workspace->bytes = interpreter->kind->needed_bytes(submission, action->buffer);
    if (!workspace->is_null || workspace->bytes == 0) {
        return;
    }
    if (!holds(submission, action->when)) {
        submission->attempt->short_of_workspace = true;
        return;
    }
    Text message = {0};
    text_printf(&message, "its plan needs a workspace of %s bytes here and had none in the log",
                figure_count(workspace->bytes).text);
    submission_adapted(submission, text_string(&message));
    text_free(&message);
    workspace->is_null = false;
}

static bool place(Interpreter *interpreter) {
    Submission *submission = &interpreter->submission;
    Executor *executor = submission->executor;
    const PlacedBuffers *buffers = submission->buffers;
    if (!device_memory_place(&executor->memory, &executor->batch, submission->buffers,
                             submission->attempt)) {
        return false;
    }
    for (size_t i = 0; submission->trial != NULL && i < buffers->sizes.count; i++) {
        if (submission->recipe->buffers[i].role == ROLE_WORKSPACE) {
            submission->trial->measurement.workspace += buffers->sizes.items[i];
        }
    }
    interpreter->round_start = interpreter->next;
    interpreter->round = 1;
    return true;
}

static bool bind(Interpreter *interpreter) {
    Submission *submission = &interpreter->submission;
    if (!device_memory_finish_filling(&submission->executor->memory, submission->attempt)) {
        return false;
    }
    return submission->is_bound || interpreter->kind->bind == NULL ||
           interpreter->kind->bind(submission);
}

// Every round has to find the same state, so only the last one leaves any.
static bool is_last_round(const Interpreter *interpreter) {
    return interpreter->round >= interpreter->rounds;
}

static bool report(Interpreter *interpreter) {
    if (interpreter->status == 0 && !is_last_round(interpreter)) {
        return true;
    }
    interpreter->left_state = submission_end_call(&interpreter->submission, interpreter->status);
    return interpreter->left_state;
}

static void repeat(Interpreter *interpreter) {
    if (is_last_round(interpreter)) {
        interpreter->round = 0;
        return;
    }
    if (++interpreter->round % ROUNDS_IN_A_BATCH == 0) {
        batch_wait(&interpreter->submission.executor->batch);
    }
    interpreter->next = interpreter->round_start;
}

static bool carry_out(Interpreter *interpreter, const Action *action) {
    Submission *submission = &interpreter->submission;
    Executor *executor = submission->executor;
    DeviceMemory *memory = &executor->memory;
    const PlacedBuffers *buffers = submission->buffers;
    const int *slots = submission->call->state.slots;
    // The checks and the timing make the call again. With a CUDA graph, its launch does the work.
    const Launch launch = {submission->cuda_executable != NULL ? graph_call_launch_again
                                                               : interpreter->kind->run,
                           submission};
    switch (action->kind) {
    case ACTION_PREPARE:
        return interpreter->kind->prepare == NULL ||
               interpreter->kind->prepare(submission, holds(submission, action->when));
    case ACTION_GROW:
        grow(interpreter, action);
        break;
    case ACTION_SIZE_WORKSPACE:
        size_workspace(interpreter, action);
        break;
    case ACTION_PLACE:
        return place(interpreter);
    case ACTION_POISON:
        device_memory_poison(memory, buffers);
        break;
    case ACTION_FILL:
        device_memory_fill(memory, buffers, action->buffer, &action->generator, action->seed);
        break;
    case ACTION_UPLOAD:
        device_memory_upload(memory, buffers, action->buffer);
        break;
    case ACTION_RESTORE_STATE:
        if (slots[action->state] != NO_SLOT) {
            device_memory_restore_state(memory, buffers, action->buffer, slots[action->state]);
        }
        break;
    case ACTION_LOAD_SAVED:
        if (!holds(submission, action->when)) {
            device_memory_load(memory, buffers, action->buffer,
                               saved_input(submission->recipe, action->buffer)->before);
        }
        break;
    case ACTION_POISON_GAPS:
        return examination_poison_gaps(submission);
    case ACTION_STORE_FORWARD:
        return examination_store_forward(submission, action->program);
    case ACTION_BIND:
        return bind(interpreter);
    case ACTION_SNAPSHOT:
        return examination_snapshot(submission);
    case ACTION_APPLY_PRESSURE:
        batch_wait(&executor->batch);
        pressure_apply(&memory->pressure, executor->options->free_memory);
        break;
    case ACTION_CALL:
        submission_begin_call(submission);
        interpreter->status = interpreter->kind->run(submission);
        break;
    case ACTION_LAUNCH_GRAPH:
        return interpreter->status != 0 || graph_call_launch(submission);
    case ACTION_REPORT:
        return report(interpreter);
    case ACTION_KEEP_STATE:
        if (slots[action->state] != NO_SLOT && is_last_round(interpreter)) {
            interpreter->left_state &=
                device_memory_keep_state(memory, buffers, action->buffer, slots[action->state]);
        }
        break;
    case ACTION_COMPARE_SAVED:
        return saved_comparison_make(submission, action, holds(submission, action->when));
    case ACTION_CHECK:
        return examination_check(submission, launch, action);
    case ACTION_REPEAT:
        repeat(interpreter);
        break;
    case ACTION_TIME:
        return examination_time(submission, launch);
    }
    return true;
}

static void carry_out_all(Interpreter *interpreter, const Actions *actions) {
    for (size_t i = 0; i < actions->count; i++) {
        if (actions->items[i].kind == ACTION_REPEAT) {
            interpreter->rounds = actions->items[i].rounds;
        }
    }
    bool succeeded = true;
    while (succeeded && interpreter->next < actions->count) {
        succeeded = carry_out(interpreter, &actions->items[interpreter->next++]);
    }
    Attempt *attempt = interpreter->submission.attempt;
    if (!succeeded && interpreter->rounds > 1 && interpreter->round > 0) {
        attempt_end(attempt, attempt->kind, "%s%sin round %" PRIu64 " of %" PRIu64, attempt->detail,
                    attempt->detail[0] != '\0' ? ", " : "", interpreter->round,
                    interpreter->rounds);
    }
}

const Recipe *recipe_for_library(Executor *executor, const Recipe *recipe, Attempt *attempt) {
    while (library_function(&executor->library, recipe->function->name) == NULL) {
        recipe = recipe->translation;
        if (recipe == NULL || executor->options->strict) {
            attempt_end(attempt, ATTEMPT_NOT_MADE, "this cuDNN does not have it%s",
                        recipe != NULL ? ", and --strict forbids a translation" : "");
            return NULL;
        }
        if (recipe->skip_reason != NULL) {
            attempt_end(attempt, ATTEMPT_NOT_MADE, "this cuDNN does not have it, and %s",
                        recipe->skip_reason);
            return NULL;
        }
    }
    return recipe;
}

static void note_translation(Submission *submission) {
    const Recipe *logged = submission->call->recipe;
    const Recipe *recipe = submission->recipe;
    Text message = {0};
    text_printf(&message, "this cuDNN has no %s, so %s was called; %s", logged->function->name,
                recipe->function->name, logged->translation_note);
    for (size_t i = 0; i < recipe->assumptions.count; i++) {
        text_printf(&message, "; %s", recipe->assumptions.items[i]);
    }
    submission_adapted(submission, text_string(&message));
    submission->attempt->translated = true;
    text_free(&message);
}

static bool provide_handle(Submission *submission) {
    Executor *executor = submission->executor;
    const ScheduledCall *call = submission->call;
    if (handles_slot(&executor->handles, call->handle)->handle == NULL) {
        pressure_lift(&executor->memory.pressure);
    }
    const LocalHandle *local =
        handles_use(&executor->handles, call->handle, call->stream, submission->attempt);
    if (local != NULL) {
        submission->handle = local->handle;
        submission->buffers->stream = local->stream;
    }
    return local != NULL;
}

bool interpret_call(Executor *executor, const ScheduledCall *call, Trial *trial, Attempt *attempt) {
    const Recipe *recipe = recipe_for_library(executor, call->recipe, attempt);
    if (recipe == NULL) {
        return false;
    }
    Interpreter interpreter = {
        {executor, call, attempt, trial, recipe, .buffers = &executor->buffers},
        .kind = kind_of(recipe)};
    Submission *submission = &interpreter.submission;
    if (recipe != call->recipe) {
        note_translation(submission);
    }
    placed_buffers_reset(submission->buffers, call->step, recipe, call->addresses);
    if (recipe_takes_handle(call->recipe) && !provide_handle(submission)) {
        return false;
    }
    lower_call(executor->options, call, recipe, &executor->actions);
    carry_out_all(&interpreter, &executor->actions);
    if (interpreter.kind->finish != NULL) {
        interpreter.kind->finish(submission);
    }
    return interpreter.left_state;
}
