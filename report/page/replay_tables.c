#include "report/page/replay_tables.h"

#include <inttypes.h>
#include <math.h>

#include "model/calls/call_text.h"
#include "report/replay/measurements_report.h"

// More sweeps than this are folded, unless a choice went wrong in them. Past the limit only those
// are written at all.
enum { MOST_OPEN_SWEEPS = 3, MOST_SWEEPS = 200 };
enum { LONGEST_BAR = 5 }; // in times of the fastest choice

static const char number_cell[] = "td class=\"number\"";

static void write_operation_cell(Html *html, const Operation *operation) {
    Text text = {0};
    operation_format(&text, operation, false);
    html_cell(html, &text);
    text_free(&text);
}

// The cell is empty for a value that is negative, which stands for one that was not measured.
static void write_real_cell(Html *html, double value, int digits) {
    if (value >= 0) {
        html_element(html, number_cell, "%.*g", digits, value);
    } else {
        fputs("<td></td>", html->out);
    }
}

static void write_check(Html *html, const CheckedOperation *check) {
    const ElementCounts *counts = &check->counts;
    fputs(check->fault != NULL ? "<tr class=\"bad\">" : "<tr>", html->out);
    html_number_cell(html, check->place.number);
    html_element(html, check->fault != NULL ? "td class=\"long\"" : "td", "%s",
                 check->fault != NULL   ? check->fault
                 : counts->compared > 0 ? "passed"
                                        : "passed, but not compared");
    html_element(html, "td", "%s", check->data != NULL ? check->data : "default");
    html_element(html, number_cell, "%s%s%s",
                 counts->elements > 0 ? figure_count(counts->compared).text : "",
                 counts->elements > 0 ? " of " : "",
                 counts->elements > 0 ? figure_count(counts->elements).text : "");
    write_real_cell(html, counts->compared > 0 ? check->ratio : -1, 3);
    write_operation_cell(html, check->operation);
    fputs("</tr>\n", html->out);
}

// Those that failed come first.
static void write_checks(Html *html, const Results *results) {
    html_element(html, "h3", "Checks");
    html_element(html, "p",
                 "Each row has the worst call of one operation on one set of data. The ratio is "
                 "the largest error divided by its tolerance, so a ratio above 1 fails.");
    html_begin_table(html, NULL, ">call|result|data|>elements compared|>ratio|operation",
                     TABLE_SORTS | TABLE_SCROLLS);
    size_t rows = 0;
    for (int passed = 0; passed <= 1; passed++) {
        for (size_t i = 0; i < results->checks.count && rows < MOST_HTML_ROWS; i++) {
            if ((results->checks.items[i]->fault == NULL) == passed) {
                write_check(html, results->checks.items[i]);
                rows++;
            }
        }
    }
    html_end_table(html, results->checks.count);
}

static void write_timings(Html *html, const Results *results) {
    size_t count = results->timings.count;
    Measured *sorted = timings_by_share(results);
    double total = results_total_seconds(results);
    html_element(html, "h3", "Timings");
    html_element(html, "p", "All the logged calls of %s operation%s take %s on the GPU.",
                 figure_count(count).text, plural(count), figure_seconds(total).text);
    html_begin_table(html, NULL, ">call|>share||>median|>spread|>TFLOP/s|>count|operation",
                     TABLE_SCROLLS);
    for (size_t i = 0; i < count && i < MOST_HTML_ROWS; i++) {
        const Measured *timing = &sorted[i];
        double seconds = measured_total_seconds(timing);
        fputs("<tr>", html->out);
        html_number_cell(html, timing->place.number);
        html_element(html, number_cell, "%.1f%%", total > 0 ? 100 * seconds / total : 0);
        html_bar_cell(html, total > 0 ? seconds / measured_total_seconds(sorted) : 0, "computing");
        html_element(html, number_cell, "%s", figure_seconds(timing->measurement.seconds).text);
        html_element(html, number_cell, "%.1f%%", 100 * timing->measurement.spread);
        write_real_cell(html, measured_teraflops(timing) > 0 ? measured_teraflops(timing) : -1, 4);
        html_number_cell(html, timing->count);
        write_operation_cell(html, timing->recipe->operation);
        fputs("</tr>\n", html->out);
    }
    html_end_table(html, count);
    free(sorted);
}

// A choice that cuDNN declines is no fault, unless it is the logged one.
static bool went_wrong(const Measurement *trial) {
    bool is_declined = trial->outcome == ATTEMPT_REFUSED || trial->outcome == ATTEMPT_NOT_MADE ||
                       strstr(trial->status, "NOT_SUPPORTED") != NULL;
    return trial->outcome != ATTEMPT_SUCCEEDED && (trial->is_logged || !is_declined);
}

static bool is_charted(const Measurement *trial) {
    return trial->outcome == ATTEMPT_SUCCEEDED || went_wrong(trial);
}

static void write_trial(Html *html, const Measurement *trial, double fastest, double full_bar,
                        bool with_knobs) {
    fputs(went_wrong(trial) ? "<tr class=\"bad\">" : "<tr>", html->out);
    html_element(html, trial->is_logged ? "td class=\"logged\"" : "td", "%s%s", trial->choice,
                 trial->is_logged ? " (as logged)" : "");
    if (trial->outcome != ATTEMPT_SUCCEEDED) {
        html_element(html, "td colspan=\"5\"", "%s%s%s",
                     slice_without_prefix(slice_of(trial->status), "CUDNN_STATUS_").data,
                     trial->status[0] != '\0' && trial->detail[0] != '\0' ? ": " : "",
                     trial->detail);
    } else {
        html_element(html, number_cell, "%s%s", trial->is_rough ? "~" : "",
                     figure_seconds(trial->seconds).text);
        html_bar_cell(html, full_bar > 0 ? trial->seconds / full_bar : 0,
                      trial->is_logged            ? "computing"
                      : trial->seconds == fastest ? "fastest"
                                                  : "set-up");
        html_element(html, number_cell, "%s", figure_bytes(trial->workspace).text);
        write_real_cell(html, trial->error, 2);
        html_element(html, "td", "%s",
                     !trial->repeated ? ""
                     : trial->varies  ? "other bits"
                                      : "same bits");
    }
    if (with_knobs) {
        html_element(html, "td class=\"long code\"", "%s", trial->knobs);
    }
    fputs("</tr>\n", html->out);
}

// The choices that went wrong come first, and then those that work, from the fastest.
static int by_outcome_and_time(const void *one, const void *other) {
    const Measurement *a = one;
    const Measurement *b = other;
    double a_key = a->outcome == ATTEMPT_SUCCEEDED ? a->seconds : -1;
    double b_key = b->outcome == ATTEMPT_SUCCEEDED ? b->seconds : -1;
    return a_key != b_key ? (a_key > b_key) - (a_key < b_key) : strverscmp(a->choice, b->choice);
}

// Writes either the charted choices or the others.
static void write_trials(Html *html, const Sweep *sweep, bool charted) {
    VECTOR(Measurement) trials = {0};
    double slowest = 0;
    bool with_knobs = false;
    for (size_t i = 0; i < sweep->count; i++) {
        const Measurement *trial = &sweep->trials[i].measurement;
        slowest = trial->outcome == ATTEMPT_SUCCEEDED ? fmax(slowest, trial->seconds) : slowest;
        if (is_charted(trial) == charted) {
            VECTOR_PUSH(&trials, *trial);
            with_knobs |= charted && trial->knobs[0] != '\0';
        }
    }
    if (trials.count == 0) {
        return;
    }
    qsort(trials.items, trials.count, sizeof *trials.items, by_outcome_and_time);
    if (!charted) {
        fprintf(html->out, "<details><summary>%zu choice%s that did not run it</summary>",
                trials.count, plural(trials.count));
    }
    html_begin_table(html, NULL,
                     with_knobs ? "choice|>time||>workspace|>error|second run|knobs"
                     : charted  ? "choice|>time||>workspace|>error|second run"
                                : "choice|reason",
                     TABLE_SCROLLS);
    const Measurement *best = sweep_fastest(sweep, UINT64_MAX);
    double fastest = best != NULL ? best->seconds : 0;
    // One very slow choice would leave the bars of the good ones too short to compare.
    double full_bar = fmin(slowest, LONGEST_BAR * fastest);
    for (size_t i = 0; i < trials.count && i < MOST_HTML_ROWS; i++) {
        write_trial(html, &trials.items[i], fastest, full_bar, with_knobs);
    }
    html_end_table(html, trials.count);
    fputs(charted ? "" : "</details>\n", html->out);
    VECTOR_FREE(&trials);
}

static void write_sweep(Page *page, const Sweep *sweep, bool is_open) {
    Html *html = page->html;
    Text problem = {0};
    problem_format(&problem, &sweep->trials[0].recipe->operation->problem);
    fprintf(html->out, "<details class=\"sweep\"%s>", is_open ? " open" : "");
    html_element(html, "summary", "%s (%s)", text_string(&problem),
                 page_place(page, &sweep->trials[0].place));
    sweep_write_advice(page, sweep);
    write_trials(html, sweep, true);
    write_trials(html, sweep, false);
    fputs("</details>\n", html->out);
    text_free(&problem);
}

static void write_sweeps(Page *page, const Results *results) {
    html_element(page->html, "h3", "Sweep");
    html_element(
        page->html, "p",
        "The logged choice is blue, and the fastest is green if it is another. A bar is cut at %d "
        "times the fastest time. A time with ~ is rough, because that choice was clearly slow.",
        LONGEST_BAR);
    size_t count = 0;
    size_t left_out = 0;
    for (Sweep sweep = {0}; results_next_sweep(results, &sweep); count++) {
        bool has_fault = false;
        for (size_t i = 0; i < sweep.count; i++) {
            has_fault |= went_wrong(&sweep.trials[i].measurement);
        }
        if (has_fault || count < MOST_SWEEPS) {
            write_sweep(page, &sweep, has_fault || count < MOST_OPEN_SWEEPS);
        } else {
            left_out++;
        }
    }
    if (left_out > 0) {
        html_element(page->html, "p", "%s more sweeps, in which nothing went wrong, are left out.",
                     figure_count(left_out).text);
    }
}

void replay_tables_write(Page *page, const Results *results) {
    if (results->checks.count > 0) {
        write_checks(page->html, results);
    }
    if (results->timings.count > 0) {
        write_timings(page->html, results);
    }
    if (results->trials.count > 0) {
        write_sweeps(page, results);
    }
}

void replay_tables_write_libraries(Html *html, const Results *results, size_t count) {
    html_begin_table(html, "Libraries", "cuDNN|verdict|>failing|>skipped|>GPU time|file",
                     TABLE_PLAIN);
    for (const Results *one = results; one < results + count; one++) {
        fputs(results_have_failure(one) ? "<tr class=\"bad\">" : "<tr>", html->out);
        html_element(html, "td", "%s", figure_version(one->machine.version).text);
        html_element(html, "td", "%s", verdict_name(results_verdict(one)));
        html_number_cell(html, one->outcomes[OUTCOME_FAILED] + one->outcomes[OUTCOME_REPRODUCED]);
        html_number_cell(html, one->outcomes[OUTCOME_SKIPPED]);
        html_element(html, number_cell, "%s",
                     one->timings.count > 0 ? figure_seconds(results_total_seconds(one)).text : "");
        html_element(html, "td", "%s", one->machine.library);
        fputs("</tr>\n", html->out);
    }
    html_end_table(html, count);
}
