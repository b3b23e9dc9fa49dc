#include "analysis/findings/known_issues.h"

#include "analysis/findings/known_issue_table.h"
#include "model/calls/call_text.h"

enum { MOST_ISSUES = 3 };

static bool concerns(const Inquiry *inquiry, const KnownIssue *issue, const LogProcess *process) {
    const Device *device = device_of(inquiry, process);
    return process->version >= issue->first_version &&
           (issue->fixed_in == 0 || process->version < issue->fixed_in) &&
           (issue->architecture == 0 || device == NULL ||
            device->capability / 100 == issue->architecture) &&
           (issue->framework == FRAMEWORK_UNKNOWN ||
            issue->framework == sender_framework(&inquiry->observations->sender));
}

static bool say_issue(const Inquiry *inquiry, const KnownIssue *issue, const CallPlace *place) {
    Finding *finding = inquiry->finding;
    bool is_first = finding->message.size == 0;
    Figure fixed_in = figure_version(issue->fixed_in);
    finding->place = is_first ? *place : finding->place;
    say(inquiry, "%s a known bug in %s (%s). %s",
        is_first ? "This call matches" : "The log also matches",
        issue->framework != FRAMEWORK_UNKNOWN
            ? framework_name(issue->framework)
            : arena_printf(inquiry->arena, "cuDNN %s",
                           figure_version(place->thread->process->version).text),
        issue->source, issue->description);
    if (issue->fixed_in != 0) {
        say(inquiry, "It is fixed in %s.", fixed_in.text);
    } else if (issue->framework == FRAMEWORK_UNKNOWN) {
        say(inquiry, "No fix is known.");
    }
    finding->advice =
        arena_printf(inquiry->arena, "%s%s%s%s", is_first ? "" : finding->advice,
                     is_first ? "" : " For the next: ",
                     advice_for(&issue->work_around, &inquiry->observations->sender),
                     issue->fixed_in != 0
                         ? arena_printf(inquiry->arena, " Or use cuDNN %s or later.", fixed_in.text)
                         : "");
    return true;
}

bool check_known_failure(const Inquiry *inquiry) {
    const Subject *subject = inquiry->subject;
    if (subject->fault == NULL || subject->fault->number != CUDA_ILLEGAL_ADDRESS) {
        return false;
    }
    Moment last = {subject->place, .operation = subject->operation};
    if (!subject->may_have_faulted) {
        last = subject->precedent != NULL && subject->failure->kind == FAILURE_STATUS
                   ? subject->precedent->last_computed
                   : (Moment){0};
    }
    const KnownIssue *issue = NULL;
    for (size_t i = 0; last.operation != NULL && (issue = known_issue_at(i)) != NULL; i++) {
        if ((issue->symptoms & SYMPTOM_ILLEGAL_ADDRESS) != 0 &&
            concerns(inquiry, issue, last.place.thread->process) &&
            issue->matches(last.operation)) {
            inquiry->finding->explains_fault = true;
            return say_issue(inquiry, issue, &last.place);
        }
    }
    return false;
}

// A mask that is read in the wrong type already holds NaN when cuDNN gets it.
static bool say_issue_of_nan(const Inquiry *inquiry, const NanEvent *event) {
    const KnownIssue *issue = NULL;
    for (size_t i = 0; nan_event_happened(event) && (issue = known_issue_at(i)) != NULL; i++) {
        bool is_cudnns = issue->framework == FRAMEWORK_UNKNOWN;
        if ((issue->symptoms & SYMPTOM_NAN) != 0 &&
            event->kind == (is_cudnns ? NAN_MADE : NAN_FROM_OUTSIDE) &&
            concerns(inquiry, issue, event->place.thread->process) &&
            issue->matches(event->operation)) {
            inquiry->finding->explains_nan = true;
            inquiry->finding->shown = is_cudnns;
            return say_issue(inquiry, issue, &event->place);
        }
    }
    return false;
}

static const OperationUse *first_match(const Inquiry *inquiry, const KnownIssue *issue) {
    const Usage *usage = &inquiry->summary->usage;
    for (size_t i = 0; i < usage->operations.count; i++) {
        const OperationUse *use = usage_operation(usage, i);
        if (use->used && issue->matches(use->operation) &&
            concerns(inquiry, issue, use->first.thread->process)) {
            return use;
        }
    }
    return NULL;
}

bool check_known_risk(const Inquiry *inquiry) {
    const Observations *observations = inquiry->observations;
    if (say_issue_of_nan(inquiry, &observations->nans.first) ||
        say_issue_of_nan(inquiry, &observations->nans.made)) {
        return true;
    }
    size_t count = 0;
    unsigned symptoms = 0;
    const KnownIssue *issue = NULL;
    for (size_t i = 0; count < MOST_ISSUES && (issue = known_issue_at(i)) != NULL; i++) {
        bool has_symptom = (issue->symptoms & SYMPTOM_NAN) != 0 &&
                           observations->sender.nan_file != NULL && count == 0;
        const OperationUse *use =
            !issue->needs_symptom || has_symptom ? first_match(inquiry, issue) : NULL;
        if (use != NULL) {
            say_issue(inquiry, issue, &use->first);
            symptoms |= issue->symptoms;
            count++;
        }
    }
    inquiry->finding->severity = SEVERITY_WARNING;
    return count > 0 && say(inquiry, "The log does not show whether that happened here%s.",
                            (symptoms & SYMPTOM_NAN) != 0 && observations->sender.nan_file != NULL
                                ? ", but the console mentions NaN"
                                : "");
}
