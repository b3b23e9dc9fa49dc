#include <inttypes.h>

#include "analysis/findings/findings.h"
#include "analysis/findings/log_request.h"
#include "report/formats/page.h"
#include "report/summary/frontend_report.h"
#include "report/summary/rank_report.h"
#include "report/summary/recording_report.h"
#include "report/summary/size_group_report.h"
#include "report/summary/summary_report.h"
#include "report/summary/time_report.h"
#include "report/summary/values_report.h"

enum { SHOWN_FAILURES = 3, SHOWN_OPERATIONS = 25, SHOWN_DAMAGE = 3, SHOWN_SUSPECTS = 12 };

static void write_traceback(Page *page, const Call *call) {
    Text reason = {0};
    TracebackCursor cursor = {0};
    for (const char *label = "TRACEBACK"; call_next_message(call, &cursor); label = "") {
        text_clear(&reason);
        traceback_format_reason(&reason, &cursor.message);
        page_line(page, TONE_PLAIN, label, "line %" PRIu64 ": %s %.*s: %s", cursor.message.line,
                  cursor.message.is_error ? "error" : "warning",
                  SLICE_ARGS(slice_without_prefix(cursor.message.status, "CUDNN_STATUS_")),
                  text_string(&reason));
    }
    text_free(&reason);
}

// Whether the failure is another direction of the convolution that the one before it is about.
static bool is_alternative(const Failure *failure) {
    return failure->origin == ORIGIN_MESSAGE_WITHOUT_DIRECTION &&
           failure[-1].origin == failure->origin && failure[-1].place.line == failure->place.line &&
           failure[-1].place.thread == failure->place.thread;
}

// Says what a set-up call prepares, or where a computing call stands, and names the rank.
static void write_whereabouts(Page *page, const Summary *summary, const Failure *failure) {
    Text text = {0};
    StepPosition position;
    if (summary_format_prepared(&text, summary, failure)) {
        page_line(page, TONE_PLAIN, "", "It prepares %s.", text_string(&text));
    } else if (steps_position(&summary->steps, &failure->place, &position) &&
               (position.index > 1 || position.total > 1 || position.step > 1)) {
        step_position_format(&text, &position);
        page_line(page, TONE_PLAIN, "", "It is %s.", text_string(&text));
    }
    const char *label = failure->place.thread->process->label;
    if (label != NULL && summary->ranks.list.count > 1) {
        page_line(page, TONE_PLAIN, "", "Its lines have the label %s", label);
    }
    text_free(&text);
}

// Whether the failure, which is not the first, may stand for the same fault as the one before it.
static bool is_other_suspect(const Failure *failure) {
    const Failure *before = failure - 1;
    return failure->kind == FAILURE_FAULT && may_have_been_running(failure->progress) &&
           before->kind == FAILURE_FAULT && may_have_been_running(before->progress) &&
           before->place.thread->process == failure->place.thread->process;
}

static void write_failure(Page *page, const Summary *summary, const Failure *failure, bool first,
                          bool all) {
    const CallPlace *place = &failure->place;
    Tone tone = failure->certain ? TONE_BAD : TONE_DOUBT;
    const char *label = first                       ? (failure->certain ? "FAILED" : "PERHAPS")
                        : is_other_suspect(failure) ? "OR"
                                                    : "THEN";
    if (!first && is_alternative(failure)) {
        page_line(page, tone, "OR", "%s (call %" PRIu64 ")", failure->call_text, place->number);
        return;
    }
    if (place->number == 0) {
        page_line(page, tone, first ? "REPORTED" : "THEN", "%s (%s)",
                  status_in_words(failure->status), page_place(page, place));
    } else {
        page_line(page, tone, label, "%s -> %s (%s, thread %" PRIu64 ")", place->function->name,
                  status_in_words(failure->status), page_place(page, place), place->thread->id);
        page_line(page, TONE_PLAIN, "", "%s", failure->call_text);
        write_whereabouts(page, summary, failure);
    }
    for (size_t i = 0; i < failure->evidence_count; i++) {
        const Evidence *evidence = &failure->evidence[i];
        page_line(page, TONE_PLAIN, "", "line %" PRIu64 "%s%s: %s", evidence->line,
                  evidence->file != NULL ? " of " : "",
                  evidence->file != NULL ? evidence->file : "", evidence->message);
    }
    if (failure->waiting_calls > 0) {
        page_line(page, TONE_PLAIN, "", "%s call%s of cuDNN had been queued and had not started.",
                  figure_count(failure->waiting_calls).text, plural(failure->waiting_calls));
    }
    if (!failure->certain && (first || place->number != 0)) {
        page_line(page, TONE_PLAIN, "", "%s", failure_doubt(failure));
    }
    if (all && failure->call != NULL) {
        write_traceback(page, failure->call);
    }
}

// cuDNN's reason is printed with its failure already.
static bool is_printed_above(const Summary *summary, const FindingEvidence *evidence) {
    const FailureList *failures = &summary->job->failures.failures;
    for (size_t i = 0; i < failures->count && i < SHOWN_FAILURES; i++) {
        const Failure *failure = &failures->items[i];
        const Evidence *last = &failure->evidence[failure->evidence_count - 1];
        if ((last->file != NULL ? last->file : failure->place.thread->process->file) ==
                evidence->file &&
            last->line == evidence->line) {
            return true;
        }
    }
    return false;
}

static const char *label_of(const Finding *finding) {
    if (finding->severity != SEVERITY_ERROR) {
        return finding->severity == SEVERITY_NOTE ? "NOTE" : "WARNING";
    }
    return finding->is_effect ? "EFFECT" : finding->shown ? "CAUSE" : "SUSPECTED";
}

static void write_finding(Page *page, const Summary *summary, const Finding *finding, bool all) {
    bool is_error = finding->severity == SEVERITY_ERROR;
    bool is_note = finding->severity == SEVERITY_NOTE;
    bool placed = finding->place.thread != NULL;
    page_line(page,
              is_error && finding->shown && !finding->is_effect ? TONE_BAD
              : is_note                                         ? TONE_PLAIN
                                                                : TONE_DOUBT,
              label_of(finding), "%s [%s%s%s]", text_string(&finding->message), finding->rule,
              placed ? ", " : "", placed ? page_place(page, &finding->place) : "");
    for (size_t i = 0; i < finding->evidence_count; i++) {
        const FindingEvidence *evidence = &finding->evidence[i];
        if (!is_printed_above(summary, evidence)) {
            page_line(page, TONE_PLAIN, "", "line %" PRIu64 "%s%s: %s", evidence->line,
                      page->names_files ? " of " : "", page->names_files ? evidence->file : "",
                      evidence->message);
        }
    }
    if (all || !(is_note || finding->is_effect)) {
        page_line(page, TONE_GOOD, "TRY", "%s", finding->advice);
    }
}

static void write_suspects(Page *page, const Summary *summary, bool all) {
    size_t shown = page_limit(summary->suspects.count, SHOWN_SUSPECTS, all);
    page_line(page, TONE_DOUBT, "NO STATUS",
              "This log records no status, so it cannot show a failure.%s",
              shown > 0 ? " The last computing calls of each thread are the suspects:" : "");
    for (size_t i = 0; i < shown; i++) {
        const CallPlace *place = &summary->suspects.items[i];
        page_line(page, TONE_PLAIN, "", "%s (%s, thread %" PRIu64 ")", place->function->name,
                  page_place(page, place), place->thread->id);
    }
    page_more(page, summary->suspects.count - shown);
}

static void write_outcome(Page *page, const Summary *summary, bool all) {
    const Failures *failures = &summary->job->failures;
    const NanSearch *nans = &summary->observations.nans;
    size_t shown = page_limit(failures->failures.count, SHOWN_FAILURES, all);
    for (size_t i = 0; i < shown; i++) {
        write_failure(page, summary, &failures->failures.items[i], i == 0, all);
    }
    uint64_t more = failures->failures.count - shown + failures->unkept;
    if (more > 0) {
        page_line(page, TONE_BAD, "THEN", "%s more failure%s%s", figure_count(more).text,
                  plural(more), all || page->html ? "" : " (--all)");
    }
    if (shown == 0 && summary->job->environment.processes.count == 0) {
        page_line(page, TONE_PLAIN, "NO LOG",
                  "This is console text, and it shows no error of cuDNN's.");
    } else if (shown == 0 && !summary->job->environment.records_status) {
        write_suspects(page, summary, all);
    } else if (shown == 0 && console_names_a_cause(&summary->observations.console)) {
        page_line(page, TONE_DOUBT, "UNCLEAR",
                  "The log shows no failed call, but the console names a possible cause of one.");
    } else if (shown == 0 && !nan_event_happened(&nans->first) &&
               !nan_event_happened(&nans->overflow)) {
        page_line(page, TONE_GOOD, "NO FAILURE", "The log shows no failed call%s.",
                  summary->job->damage.count > 0 ? " in what could be read" : "");
        if (summary->without_status > 0) {
            page_line(
                page, TONE_PLAIN, "",
                "It gives no status for %s computing call%s, so one could have failed unseen.",
                figure_count(summary->without_status).text, plural(summary->without_status));
        }
    }
    if (shown == 0) {
        values_write_nans(page, summary);
    }
    Findings findings = findings_of(summary);
    for (size_t i = 0; i < findings.list.count; i++) {
        write_finding(page, summary, &findings.list.items[i], all);
    }
    findings_free(&findings);
    // A failure comes first, with its causes.
    if (shown > 0) {
        values_write_nans(page, summary);
    }
    uint64_t warned = summary->job->environment.warned_calls;
    Text folded = {0};
    if (failures->probes > 0) {
        text_printf(&folded,
                    "cuDNN refused %s support check%s or trial%s, and the program went on.",
                    figure_count(failures->probes).text, plural(failures->probes),
                    plural(failures->probes));
    }
    if (warned > 0) {
        text_separate(&folded, " ");
        text_printf(&folded, "%s call%s gave a warning but did not fail.",
                    figure_count(warned).text, plural(warned));
    }
    if (folded.size > 0) {
        page_line(page, TONE_PLAIN, "NOT FATAL", "%s", text_string(&folded));
    }
    text_free(&folded);
}

static void write_request(Page *page, const Summary *summary) {
    Text request = {0};
    log_request_format(&request, summary);
    if (request.size > 0) {
        page_line(page, TONE_GOOD, "ASK", "%s", text_string(&request));
    }
    text_free(&request);
}

static void write_environment(Page *page, const Summary *summary) {
    const Environment *environment = &summary->job->environment;
    if (environment->processes.count == 0) {
        return;
    }
    Text text = {0};
    environment_format(&text, environment);
    page_line(page, TONE_PLAIN, "LOGGED BY", "%s", text_string(&text));
    text_clear(&text);
    size_t processes = environment->processes.count;
    text_printf(&text, "%zu process%s, %zu thread%s, %s call%s (%s computing, %s set-up)",
                processes, processes == 1 ? "" : "es", environment->threads.count,
                plural(environment->threads.count), figure_count(summary->functions.total).text,
                plural(summary->functions.total), figure_count(summary->functions.computing).text,
                figure_count(summary->functions.total - summary->functions.computing).text);
    double seconds = 0;
    if (environment_seconds(environment, &seconds)) {
        text_printf(&text, ", %.3f s from %.19s", seconds, environment->first_time);
    }
    page_line(page, TONE_PLAIN, "", "%s", text_string(&text));
    text_free(&text);
}

static void write_use(Page *page, const char *label, const OperationUse *use, bool with_knobs) {
    char tail[40];
    snprintf(tail, sizeof tail, " (call %" PRIu64 ")", use->first.number);
    page_operation(page, label, use->count, use->operation, with_knobs, tail);
}

// A group of sizes stands in the place of its first operation. With --all there are no groups.
static void write_used_operations(Page *page, const Summary *summary, bool all) {
    const Usage *usage = &summary->usage;
    const char *label = summary->job->environment.has_records ? "RAN" : "DESCRIBED";
    SizeGroups groups = all ? (SizeGroups){0} : size_groups_of(usage);
    size_t shown = 0;
    size_t hidden = 0;
    for (size_t i = 0; i < usage->operations.count; i++) {
        const OperationUse *use = usage_operation(usage, i);
        const SizeGroup *group = size_groups_find(&groups, use);
        if (!use->used || (group != NULL && group->first != use)) {
            continue;
        }
        if (!all && shown == SHOWN_OPERATIONS) {
            hidden += group != NULL ? group->operations : 1;
        } else if (group != NULL) {
            size_group_write_text(page, shown++ == 0 ? label : "", group);
        } else {
            write_use(page, shown++ == 0 ? label : "", use, all);
        }
    }
    if (hidden > 0) {
        page_line(page, TONE_PLAIN, "", "and %s more operation%s (--all)",
                  figure_count(hidden).text, plural(hidden));
    }
    size_groups_free(&groups);
}

static void write_trials(Page *page, const Usage *usage, bool all) {
    size_t count = 0;
    for (size_t i = 0; i < usage->operations.count; i++) {
        const OperationUse *use = usage_operation(usage, i);
        if (!use->used && all) {
            write_use(page, count == 0 ? "TRIED" : "", use, all);
        }
        count += !use->used;
    }
    if (!all && count > 0) {
        page_line(page, TONE_PLAIN, "TRIED",
                  "%s other choice%s for the same operations, as autotuning does (--all)",
                  figure_count(count).text, plural(count));
    }
}

void summary_write_opening(Page *page, const Summary *summary, bool all) {
    write_outcome(page, summary, all);
    write_request(page, summary);
    write_environment(page, summary);
    time_write_text(page, summary);
    recordings_write_text(page, summary->job, all);
    values_write_details(page, summary, all);
    page_damage(page, summary->job, all ? MOST_DAMAGE : SHOWN_DAMAGE);
}

void summary_write_text(FILE *out, const Summary *summary, bool all) {
    Page page = page_open(out, summary->job);
    summary_write_opening(&page, summary, all);
    ranks_write_table(&page, &summary->ranks, all);
    write_used_operations(&page, summary, all);
    write_trials(&page, &summary->usage, all);
    frontend_write_text(&page, summary, all);
    page_close(&page);
}
