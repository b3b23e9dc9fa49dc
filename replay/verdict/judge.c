#include "replay/verdict/judge.h"

#include "model/sources/status_text.h"

// Reasons are source text and change between versions, but what they are about does not.
static const char *const topics[][4] = {
    {"workspace", "sizeInBytes"},
    {"align", "uintptr_t"},
    {"null"},
    {"large_tensor", "INT_MAX"},
    {"spatial", "is_valid_convolution", "dimA"},
};

enum { TOPIC_WORKSPACE = 0, TOPIC_UNKNOWN = -1 };

static int topic_of(const char *reason) {
    for (size_t topic = 0; topic < COUNT_OF(topics); topic++) {
        for (const char *const *word = topics[topic]; *word != NULL; word++) {
            if (strcasestr(reason, *word) != NULL) {
                return (int)topic;
            }
        }
    }
    return TOPIC_UNKNOWN;
}

static bool reason_blames_workspace(const char *reason) {
    return reason != NULL && topic_of(reason) == TOPIC_WORKSPACE;
}

bool failure_may_be_about_size(const LoggedOutcome *logged) {
    return logged->failed && (logged->reason != NULL ? reason_blames_workspace(logged->reason)
                                                     : strstr(logged->status, "BAD_PARAM") != NULL);
}

static void skip_address(Slice *text) {
    uint64_t address = 0;
    if (slice_take(text, "0x")) {
        slice_take_hex(text, &address);
    }
}

// Some reasons print pointers, and `here` may have been cut to fit its buffer.
static bool same_wording(const char *logged, const Attempt *attempt) {
    Slice theirs = slice_of(logged);
    Slice ours = slice_of(attempt->reason);
    bool cut = ours.size + 1 == sizeof attempt->reason;
    for (;;) {
        skip_address(&theirs);
        skip_address(&ours);
        if (theirs.size == 0 || ours.size == 0 || theirs.data[0] != ours.data[0]) {
            return ours.size == 0 && (theirs.size == 0 || cut);
        }
        theirs = slice_skip(theirs, 1);
        ours = slice_skip(ours, 1);
    }
}

bool attempts_are_alike(const Attempt *one, const Attempt *other) {
    return one->kind == other->kind && one->cause == other->cause &&
           strcmp(one->status, other->status) == 0 && same_wording(one->reason, other);
}

// One version of cuDNN words one cause the same way, though another GPU may meet it in another
// engine. Two versions may word it differently, so there only the topics can disagree, except for
// a Finalize: it refuses engines all the time, and their numbers change between versions.
static bool reasons_differ(const Step *step, const Attempt *attempt, const Machine *machine) {
    const char *logged = step->logged->reason;
    const char *here = attempt->reason;
    if (logged == NULL || here[0] == '\0' || same_wording(logged, attempt)) {
        return false;
    }
    if (machine_matches(machine, step->version, step->place.thread->process->device) ||
        topic_of(logged) != topic_of(here)) {
        return true;
    }
    return topic_of(logged) == TOPIC_UNKNOWN &&
           (machine->version == step->version || step->place.function->finalizes);
}

static void describe_attempt(Text *message, const Attempt *attempt) {
    if (attempt->kind == ATTEMPT_STATUS) {
        text_printf(message, "returned %s", attempt->status);
    }
    if (attempt->kind == ATTEMPT_STATUS && attempt->reason[0] != '\0') {
        text_printf(message, " (%s)", attempt->reason);
    }
    if (attempt->detail[0] != '\0') {
        text_printf(message, "%s%s", attempt->kind == ATTEMPT_STATUS ? "; " : "", attempt->detail);
    }
}

static void describe_logged_failure(Text *message, const LoggedOutcome *logged) {
    text_printf(message, "the log shows %s", logged->status);
    if (logged->reason != NULL) {
        text_printf(message, " (%s)", logged->reason);
    }
}

static void suggest_cause(Text *message, const LoggedOutcome *logged) {
    if (logged->fault != NULL) {
        text_add(message, ". The fault may depend on the data or on the size of an allocation, or "
                          "may come from a kernel on another stream");
    } else if (strstr(logged->status, "EXECUTION_FAILED") != NULL) {
        text_add(message, ". The cause probably lies before the call: a fault in an earlier "
                          "kernel breaks the CUDA context, and cuDNN is often the first to "
                          "notice. CUDA_LAUNCH_BLOCKING=1 shows where");
    }
}

// The failure is known from a message or from the frontend's log, which give no reason of cuDNN's.
static Outcome judge_reported_failure(const Step *step, const Attempt *attempt, Text *message) {
    const Recipe *recipe = step->recipe;
    const char *status = step->logged->status;
    const char *shown = status_in_words(status);
    if (attempt->kind == ATTEMPT_SUCCEEDED) {
        text_printf(message, "succeeded here, but the message shows %s", shown);
        suggest_cause(message, step->logged);
        return OUTCOME_NOT_REPRODUCED;
    }
    describe_attempt(message, attempt);
    if (attempt->found_no_engine && status_means_no_engine(status)) {
        text_printf(message, ". The message shows %s, which means the same", shown);
        return OUTCOME_REPRODUCED;
    }
    if (attempt->kind != ATTEMPT_STATUS || strcmp(attempt->status, status) != 0) {
        text_printf(message, ". That need not be the sender's failure: the message shows %s",
                    shown);
        return OUTCOME_FAILED;
    }
    if (recipe->is_alternative || recipe->backend.engine_problem != NULL) {
        text_printf(message,
                    ". The message has the same status, but does not say which %s returned it",
                    recipe->is_alternative ? "call or algorithm" : "engine");
        return OUTCOME_FAILED;
    }
    text_add(message, ". The status is the message's; there are not two reasons to compare");
    return OUTCOME_REPRODUCED;
}

static bool faults_alike(const LoggedOutcome *logged, const Attempt *attempt) {
    return logged->fault != NULL && attempt->call_faulted && !attempt->translated &&
           attempt->cause == logged->fault_code;
}

static Outcome judge_logged_failure(const Step *step, const Attempt *attempt,
                                    const Machine *machine, Text *message) {
    const LoggedOutcome *logged = step->logged;
    if (step->recipe->from_message) {
        return judge_reported_failure(step, attempt, message);
    }
    if (attempt->kind == ATTEMPT_SUCCEEDED) {
        text_add(message, "succeeded here, but ");
        describe_logged_failure(message, logged);
        suggest_cause(message, logged);
        return OUTCOME_NOT_REPRODUCED;
    }
    describe_attempt(message, attempt);
    if (faults_alike(logged, attempt)) {
        text_add(message, ". The recorder saw the same fault while this call ran");
        return OUTCOME_REPRODUCED;
    }
    bool same_machine =
        machine_matches(machine, step->version, step->place.thread->process->device);
    if (attempt->kind != ATTEMPT_STATUS || strcmp(attempt->status, logged->status) != 0 ||
        reasons_differ(step, attempt, machine)) {
        text_add(message, ". That is not the logged failure: ");
        describe_logged_failure(message, logged);
        return OUTCOME_FAILED;
    }
    if (attempt->translated) {
        text_add(message,
                 ". The log shows the same status, but from a function that this cuDNN lacks");
        return OUTCOME_FAILED;
    }
    if (attempt->short_of_workspace && !same_machine && !reason_blames_workspace(logged->reason)) {
        text_add(message, ". The log shows the same status, but not that the workspace was its "
                          "cause, and the logged cuDNN and GPU may have needed less");
        return OUTCOME_FAILED;
    }
    if (logged->reason == NULL || attempt->reason[0] == '\0') {
        text_add(message, ". The status is the logged one; there are not two reasons to compare");
    } else if (!same_wording(logged->reason, attempt)) {
        text_printf(message, ". The log words the reason differently (%s)", logged->reason);
    }
    if (function_may_probe(step->place.function)) {
        text_add(message, ". The program may only have been checking for support");
    }
    return OUTCOME_REPRODUCED;
}

// For a call that returned success to the sender. False if saved values have no bearing on it.
static bool judge_saved_values(const Step *step, const Attempt *attempt, Outcome *outcome,
                               Text *message) {
    const SavedCall *saved = step->recipe->saved;
    if (attempt->sender != SENDER_DID_NOT_FAIL) {
        describe_attempt(message, attempt);
        *outcome = attempt->sender == SENDER_FAILED_ALIKE ? OUTCOME_REPRODUCED
                   : attempt->kind == ATTEMPT_SUCCEEDED   ? OUTCOME_NOT_REPRODUCED
                                                          : OUTCOME_FAILED;
        return true;
    }
    if (saved == NULL || !saved->wrote_nan || attempt->kind != ATTEMPT_SUCCEEDED) {
        return false;
    }
    text_printf(message, "it gave the sender NaN, and that could not be tried here, because %s",
                saved->missing != NULL ? saved->missing
                : attempt->translated  ? "another function stood in for it"
                                       : "its results could not be compared with the sender's");
    *outcome = OUTCOME_SKIPPED;
    return true;
}

Outcome judge(const Plan *plan, const Step *step, const Attempt *attempt, const Machine *machine,
              Text *message) {
    const LoggedOutcome *logged = step->logged;
    if (attempt->kind == ATTEMPT_NOT_MADE) {
        text_add(message, attempt->detail);
        return OUTCOME_SKIPPED;
    }
    // The sender need not have had such data, so this is never the logged failure.
    if (attempt->data[0] != '\0') {
        text_printf(message, "on the data \"%s\" ", attempt->data);
        describe_attempt(message, attempt);
        return OUTCOME_FAILED;
    }
    if (step_failed_in_log(plan, step)) {
        return judge_logged_failure(step, attempt, machine, message);
    }
    Outcome outcome = OUTCOME_OK;
    if (judge_saved_values(step, attempt, &outcome, message) ||
        attempt->kind == ATTEMPT_SUCCEEDED) {
        return outcome;
    }
    bool logged_success = logged->status != NULL && !logged->failed;
    if ((attempt->kind == ATTEMPT_STATUS || attempt->kind == ATTEMPT_REFUSED) && !logged_success &&
        failures_is_probe(&plan->job->failures, &step->place)) {
        return OUTCOME_PROBE;
    }
    describe_attempt(message, attempt);
    if (step->recipe->override_count > 0) {
        text_add(
            message,
            ". Its shapes are overridden, and some engines silently use the declared ones instead");
    }
    if (attempt->kind == ATTEMPT_DIFFERS || attempt->kind == ATTEMPT_UNSOUND) {
        return OUTCOME_FAILED;
    }
    if (logged_success) {
        text_add(message, ". In the log it returned success");
    } else if (logged->warned != NULL && strcmp(logged->warned, attempt->status) == 0) {
        text_add(message, ". The log has a warning with this status, but does not show that the "
                          "call returned it");
    } else if (logged->never_returned) {
        text_add(message,
                 ". In the log it never returned, for a reason that the log does not give");
    } else if (logged->status == NULL) {
        text_add(message, ". The log records no status for it");
    }
    return OUTCOME_FAILED;
}

const char *outcome_name(Outcome outcome) {
    static const char *const names[] = {
        [OUTCOME_OK] = "ok",
        [OUTCOME_PROBE] = "ok",
        [OUTCOME_REPRODUCED] = "reproduced",
        [OUTCOME_FAILED] = "failed",
        [OUTCOME_NOT_REPRODUCED] = "not_reproduced",
        [OUTCOME_SKIPPED] = "skipped",
    };
    return names[outcome];
}
