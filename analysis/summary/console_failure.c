#include "analysis/summary/console_failure.h"

static const char *file_of(const Call *call) {
    return call->place.thread != NULL ? call->place.thread->process->file : NULL;
}

// The first line with a status or a fault, or NULL. A fault often brings a status after it.
static const Clue *first_error(const Console *console) {
    const Clue *fault = console->fault.clue.file != NULL ? &console->fault.clue : NULL;
    const Clue *status = console->status_count > 0 ? &console->statuses[0].clue : NULL;
    return status == NULL ||
                   (fault != NULL && console_error_precedes(&console->fault, &console->statuses[0]))
               ? fault
               : status;
}

void console_suspects_add(ConsoleSuspects *suspects, const Console *console, const Call *call) {
    const Clue *error = first_error(console);
    const Call *last = &suspects->last;
    if (error != NULL && file_of(last) == error->file && last->place.line <= error->line &&
        (file_of(call) != error->file || call->place.line > error->line)) {
        call_copy(&suspects->before_error, last);
    }
    if (file_of(last) != NULL && file_of(last) != file_of(call) &&
        strcmp(last->time, suspects->latest.time) >= 0) {
        call_copy(&suspects->latest, last);
    }
    call_copy(&suspects->last, call);
}

void console_suspects_free(ConsoleSuspects *suspects) {
    call_free(&suspects->last);
    call_free(&suspects->latest);
    call_free(&suspects->before_error);
}

// The last computing call above the error. Where there is none, as when a report quotes the error
// above the log or has it in another file, it is the last of all.
static const Call *suspect_of(const ConsoleSuspects *suspects, const Clue *error) {
    const Call *last = &suspects->last;
    if (file_of(last) == error->file && last->place.line <= error->line) {
        return last;
    }
    if (file_of(&suspects->before_error) != NULL) {
        return &suspects->before_error;
    }
    if (file_of(last) != error->file && strcmp(suspects->latest.time, last->time) > 0) {
        return &suspects->latest;
    }
    return file_of(last) != NULL ? last : NULL;
}

static const char *doubt_about(Job *job, const Call *call, bool is_fault) {
    if (call == NULL) {
        return job->environment.processes.count == 0
                   ? "The text does not say which call failed, or with what arguments."
                   : "No call in the log shows this error.";
    }
    return arena_printf(
        &job->arena, "%s%s",
        is_fault ? "This is the last computing call before the fault. CUDA reports a "
                   "fault late, so the kernel may be an earlier one, or not cuDNN's."
                 : "This is the last computing call before that status. The log does "
                   "not show which call returned it.",
        job->environment.processes.count > 1 ? " The error may also be that of another process."
                                             : "");
}

static void add_failure(Job *job, const ConsoleError *error, const Call *call, bool is_fault) {
    ConsoleFailure failure = {call,
                              error->status,
                              error->clue.file,
                              error->clue.line,
                              error->clue.text,
                              doubt_about(job, call, is_fault),
                              is_fault};
    failures_add_from_console(&job->failures, &failure, &job->catalog, &job->names, &job->arena);
}

static bool computes_after(const ConsoleSuspects *suspects, const Clue *clue) {
    const Call *calls[] = {&suspects->last, &suspects->latest};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (file_of(calls[i]) == clue->file && calls[i]->place.line > clue->line) {
            return true;
        }
    }
    return false;
}

void console_add_failures(const Console *console, const ConsoleSuspects *suspects, Job *job) {
    const Clue *first = first_error(console);
    if (job->failures.failures.count > 0) {
        return;
    }
    if (first == NULL) {
        const Clue *last = &console->last_error.clue;
        if (last->file != NULL && !computes_after(suspects, last)) {
            add_failure(job, &console->last_error, NULL, false);
        } else if (console->frontend_error.clue.file != NULL &&
                   job->environment.processes.count == 0) {
            // A part of the frontend's log without its graph.
            add_failure(job, &console->frontend_error, NULL, false);
        }
        return;
    }
    const Call *suspect = suspect_of(suspects, first);
    if (first == &console->fault.clue) {
        add_failure(job, &console->fault, suspect, true);
        suspect = NULL;
    }
    // A call whose success is logged has not returned the status.
    suspect = suspect != NULL && suspect->status_source == STATUS_NOT_LOGGED ? suspect : NULL;
    for (size_t i = 0; i < console->status_count; i++) {
        add_failure(job, &console->statuses[i], i == 0 ? suspect : NULL, false);
    }
}
