#include <inttypes.h>
#include <math.h>

#include "model/calls/call_text.h"
#include "report/replay/blame_report.h"
#include "report/replay/errata_report.h"
#include "report/replay/measurements_report.h"
#include "report/replay/replay_report.h"

enum { SHOWN_RESULTS = 10, SHOWN_REMARKS = 10, SHOWN_OPERATIONS = 40, SHOWN_DAMAGE = 3 };

static void write_verdict(Page *page, const Results *results) {
    static const struct {
        Tone tone;
        const char *text;
    } verdicts[] = {
        [VERDICT_OK] = {TONE_GOOD, "ok: nothing failed here"},
        [VERDICT_PLANNED] = {TONE_GOOD, "planned: every call can be reissued; nothing was run"},
        [VERDICT_REPRODUCED] = {TONE_BAD, "reproduced: the log's failure happens here too"},
        [VERDICT_FAILED] = {TONE_BAD,
                            "failed: a call fails here in a way that the log does not show"},
        [VERDICT_NOT_REPRODUCED] =
            {TONE_DOUBT, "not reproduced: the call that failed in the log succeeds here"},
        [VERDICT_INCOMPLETE] = {TONE_DOUBT, "incomplete: not every call can be reissued"},
    };
    Verdict verdict = results_verdict(results);
    bool empty = results->functions.total == 0 && results->outcomes[OUTCOME_SKIPPED] == 0;
    page_line(
        page, verdicts[verdict].tone, "VERDICT", "%s%s",
        empty ? "incomplete: there is no call to reissue" : verdicts[verdict].text,
        results_verdict_is_certain(results) ? ""
        : results->options.limits_memory && verdict == VERDICT_REPRODUCED
            ? ", on a device that was filled for it. That shows a possible cause, not the cause"
            : ". But that failure is only suspected: programs also make this call to check what "
              "cuDNN supports");
}

static void write_results(Page *page, const Results *results, bool all) {
    static const char *const labels[] = {
        [OUTCOME_REPRODUCED] = "REPRODUCED",
        [OUTCOME_FAILED] = "FAILED",
        [OUTCOME_NOT_REPRODUCED] = "SUCCEEDED",
    };
    uint64_t shown = 0;
    for (size_t i = 0; i < results->results.count; i++) {
        const Result *result = &results->results.items[i];
        bool decides =
            results->met_logged_failure && result->message == results->logged_failure.message;
        if (result->outcome != OUTCOME_SKIPPED && (all || decides || shown < SHOWN_RESULTS)) {
            page_line(page, result->outcome == OUTCOME_NOT_REPRODUCED ? TONE_DOUBT : TONE_BAD,
                      labels[result->outcome], "%s (%s) %s", result->place.function->name,
                      page_place(page, &result->place), result->message);
            page_blame(page, result->blame);
            shown++;
        }
    }
    uint64_t total = results->outcomes[OUTCOME_REPRODUCED] + results->outcomes[OUTCOME_FAILED] +
                     results->outcomes[OUTCOME_NOT_REPRODUCED];
    if (total > shown) {
        page_line(page, TONE_PLAIN, "", "and %s more results%s", figure_count(total - shown).text,
                  all ? "" : " (--all)");
    }
}

static void write_remarks(Page *page, const char *label, const Remarks *remarks, bool all) {
    uint64_t shown = 0;
    for (size_t i = 0; i < remarks->remarks.count && (all || i < SHOWN_REMARKS); i++) {
        const Remark *remark = remarks->remarks.items[i];
        const char *function = remark->first.function->name;
        // The reason for a skip starts with the function's name, for scripts that see only that.
        Slice message = slice_of(remark->message);
        if (slice_take(&message, function)) {
            slice_take(&message, ": ");
        }
        char others[64] = "";
        if (remark->count > 1) {
            snprintf(others, sizeof others, ", and %s more", figure_count(remark->count - 1).text);
        }
        page_line(page, TONE_DOUBT, i == 0 ? label : "", "%s (%s%s): %.*s", function,
                  page_place(page, &remark->first), others, SLICE_ARGS(message));
        shown += remark->count;
    }
    page_more(page, remarks->total - shown);
}

// Only all of them counts as 100%.
static double percent_compared(const ElementCounts *counts) {
    return floor(1000 * (double)counts->compared / (double)(counts->elements - counts->undefined)) /
           10;
}

static void write_check_counts(Page *page, const Results *results) {
    Text text = {0};
    text_printf(&text, "%s checked, %s of them also against the reference",
                figure_count(results->checked).text, figure_count(results->compared).text);
    if (results->options.stress) {
        text_printf(&text, "; %s more on stress data", figure_count(results->stressed).text);
    }
    if (results->elements.compared > 0) {
        text_printf(
            &text,
            "; %s output elements were compared, which is %g%% of those that have a reference",
            figure_count(results->elements.compared).text, percent_compared(&results->elements));
    }
    page_line(page, TONE_PLAIN, "", "%s", text_string(&text));
    text_free(&text);
}

static void write_counts(Page *page, const Results *results) {
    const Tally *functions = &results->functions;
    Text text = {0};
    text_printf(&text, "%s call%s (%s computing, %s set-up)", figure_count(functions->total).text,
                plural(functions->total), figure_count(functions->computing).text,
                figure_count(functions->total - functions->computing).text);
    if (!results->dry_run && functions->total > 0) {
        text_printf(&text, ", in %.2f s", results->seconds);
    }
    if (results->outcomes[OUTCOME_PROBE] > 0) {
        text_printf(&text,
                    "; cuDNN refused %s here, but the program made those only to check for support",
                    figure_count(results->outcomes[OUTCOME_PROBE]).text);
    }
    if (results->verified > 0) {
        text_printf(&text, "; %s verified against cuDNN's own log",
                    figure_count(results->verified).text);
    }
    page_line(page, TONE_PLAIN, results->dry_run ? "PLANNED" : "REISSUED", "%s",
              text_string(&text));
    if (results->options.check) {
        write_check_counts(page, results);
    }
    uint64_t folded = results->plan->folded + results->folded;
    if (folded > 0) {
        page_line(
            page, TONE_PLAIN, "",
            "%s more call%s needed no replay (version queries, and descriptors that are rebuilt)",
            figure_count(folded).text, plural(folded));
    }
    text_free(&text);
}

static void write_plan(Page *page, const Results *results, bool all) {
    Plan *plan = results->plan;
    size_t count = plan->operations.count;
    for (size_t i = 0; i < count && (all || i < SHOWN_OPERATIONS); i++) {
        const PlannedOperation *planned = plan->operations.items[i];
        char tail[96];
        snprintf(tail, sizeof tail, " (call %" PRIu64 ", %s)", planned->first.number,
                 figure_bytes(planned->bytes).text);
        page_operation(page, "", planned->count, planned->operation, all, tail);
    }
    if (!all && count > SHOWN_OPERATIONS) {
        page_line(page, TONE_PLAIN, "", "and %zu more operations (--all)",
                  count - SHOWN_OPERATIONS);
    }
    uint64_t state = plan_state_bytes(plan);
    Text text = {0};
    text_printf(&text, "%s on the device for the largest call",
                figure_bytes(plan->largest_call_bytes).text);
    if (state > 0) {
        text_printf(&text, ", and %s of state for backward calls", figure_bytes(state).text);
    }
    if (plan->has_graph_workspace) {
        text_add(&text, "; graph workspaces come on top, since the log lacks their sizes");
    }
    page_line(page, TONE_PLAIN, "MEMORY", "%s", text_string(&text));
    text_free(&text);
}

static void write_machines(Page *page, const Results *results) {
    Text text = {0};
    environment_format(&text, &results->plan->job->environment);
    page_line(page, TONE_PLAIN, "LOGGED BY", "%s", text_string(&text));
    if (results->machine.version != 0) {
        text_clear(&text);
        device_format(&text, &results->machine.device);
        page_line(page, TONE_PLAIN, "HERE", "cuDNN %s on %s",
                  figure_version(results->machine.version).text, text_string(&text));
        page_line(page, TONE_PLAIN, "", "%s", results->machine.library);
    }
    text_free(&text);
}

void replay_write_page(Page *page, const Results *results, bool all) {
    write_verdict(page, results);
    write_results(page, results, all);
    write_remarks(page, "PADDING", &results->reads_padding, all);
    write_remarks(page, "VALUES", &results->saved_values, all);
    write_remarks(page, "SKIPPED", &results->skipped, all);
    write_remarks(page, "ADAPTED", &results->adapted, all);
    write_remarks(page, "ASSUMED", &results->assumed, all);
    write_remarks(page, "UNCOMPARED", &results->not_compared, all);
    if (page->html == NULL) {
        measurements_write_text(page, results, all);
    }
    errata_write_text(page, results, all);
    write_counts(page, results);
    if (results->dry_run) {
        write_plan(page, results, all);
    }
    write_machines(page, results);
    page_damage(page, results->plan->job, all ? MOST_DAMAGE : SHOWN_DAMAGE);
    Notes notes = replay_notes(results);
    for (size_t i = 0; i < notes.count; i++) {
        page_line(page, TONE_PLAIN, i == 0 ? "NOTE" : "", "%s", text_string(&notes.items[i]));
    }
    notes_free(&notes);
}

void replay_write_text(FILE *out, const Results *results, bool all) {
    Page page = page_open(out, results->plan->job);
    replay_write_page(&page, results, all);
    page_close(&page);
}
