#include <inttypes.h>

#include "model/calls/call_text.h"
#include "report/replay/measurements_report.h"

enum { SHOWN_TIMINGS = 25 };

Figure figure_seconds(double seconds) {
    Figure figure;
    snprintf(figure.text, sizeof figure.text, seconds < 1e-3 ? "%.1f us" : "%.2f ms",
             seconds * (seconds < 1e-3 ? 1e6 : 1e3));
    return figure;
}

static int by_share(const void *one, const void *other) {
    double a = measured_total_seconds(one);
    double b = measured_total_seconds(other);
    return (a < b) - (a > b);
}

Measured *timings_by_share(const Results *results) {
    size_t count = results->timings.count;
    Measured *sorted = memcpy(memory_zeroed(count, sizeof *sorted), results->timings.items,
                              count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_share);
    return sorted;
}

static void write_timings(Page *page, const Results *results, bool all) {
    size_t count = results->timings.count;
    Measured *sorted = timings_by_share(results);
    double total = results_total_seconds(results);
    page_line(page, TONE_PLAIN, "TIMED",
              "%s on the GPU for all the logged calls of %zu operation%s",
              figure_seconds(total).text, count, plural(count));
    page_line(page, TONE_PLAIN, "", "%6s %10s %7s %8s %7s  operation", "share", "median", "spread",
              "TFLOP/s", "count");
    size_t shown = page_limit(count, SHOWN_TIMINGS, all);
    for (size_t i = 0; i < shown; i++) {
        const Measured *timing = &sorted[i];
        Figure speed = {"-"};
        if (measured_teraflops(timing) > 0) {
            snprintf(speed.text, sizeof speed.text, "%.1f", measured_teraflops(timing));
        }
        Text operation = {0};
        operation_format(&operation, timing->recipe->operation, all);
        page_line(
            page, TONE_PLAIN, "", "%5.1f%% %10s %6.1f%% %8s %7" PRIu64 "  %s (call %" PRIu64 ")",
            100 * measured_total_seconds(timing) / total,
            figure_seconds(timing->measurement.seconds).text, 100 * timing->measurement.spread,
            speed.text, timing->count, text_string(&operation), timing->place.number);
        text_free(&operation);
    }
    page_more(page, count - shown);
    free(sorted);
}

static void write_trial(Page *page, const Measurement *trial) {
    const char *mark = trial->is_logged ? "*" : " ";
    if (trial->outcome != ATTEMPT_SUCCEEDED) {
        page_line(page, TONE_PLAIN, "", "%s %-34s %s%s%s", mark, trial->choice,
                  slice_without_prefix(slice_of(trial->status), "CUDNN_STATUS_").data,
                  trial->status[0] != '\0' && trial->detail[0] != '\0' ? ": " : "", trial->detail);
        return;
    }
    Figure error = {"-"};
    if (trial->error >= 0) {
        snprintf(error.text, sizeof error.text, "%.1e", trial->error);
    }
    char time[sizeof(Figure) + 1];
    snprintf(time, sizeof time, "%s%s", trial->is_rough ? "~" : "",
             figure_seconds(trial->seconds).text);
    page_line(page, TONE_PLAIN, "", "%s %-34s %-7s %10s %10s %8s  %s", mark, trial->choice, "ok",
              figure_bytes(trial->workspace).text, time, error.text,
              !trial->repeated ? "-"
              : trial->varies  ? "other bits"
                               : "same bits");
}

void sweep_write_advice(Page *page, const Sweep *sweep) {
    const Choice *logged = &sweep->trials[0].recipe->operation->choice;
    const Measurement *fastest = sweep_fastest(sweep, UINT64_MAX);
    const Measurement *fitting =
        logged->has_workspace ? sweep_fastest(sweep, logged->workspace) : NULL;
    if (fastest == NULL) {
        page_line(page, TONE_BAD, "NONE WORKS",
                  "Every choice that was tried is refused or fails a check.");
        return;
    }
    page_line(page, TONE_GOOD, "WORKS", "%s is the fastest, with a workspace of %s bytes.",
              fastest->choice, figure_count(fastest->workspace).text);
    if (!fastest->is_logged && fastest->knobs[0] != '\0') {
        page_line(page, TONE_GOOD, "", "Its knobs are %s.", fastest->knobs);
    }
    if (fitting != NULL && fitting != fastest) {
        page_line(page, TONE_GOOD, "", "%s is the fastest that fits the logged %s bytes.",
                  fitting->choice, figure_count(logged->workspace).text);
    }
}

// Whether the choice works, and the same engine is faster with other knobs.
static bool has_faster_knobs(const Sweep *sweep, const Measurement *trial) {
    for (size_t i = 0; i < sweep->count && trial->has_engine && trial->outcome == ATTEMPT_SUCCEEDED;
         i++) {
        const Measurement *other = &sweep->trials[i].measurement;
        if (other->engine == trial->engine && other->outcome == ATTEMPT_SUCCEEDED &&
            other->seconds < trial->seconds) {
            return true;
        }
    }
    return false;
}

static void write_sweep(Page *page, const Sweep *sweep, bool all) {
    enum { FEW_CHOICES = 8 };
    Text problem = {0};
    problem_format(&problem, &sweep->trials[0].recipe->operation->problem);
    page_line(page, TONE_PLAIN, "SWEEP", "%s (%s)", text_string(&problem),
              page_place(page, &sweep->trials[0].place));
    text_free(&problem);
    page_line(page, TONE_PLAIN, "", "  %-34s %-7s %10s %10s %8s  %s", "choice (* as logged)",
              "status", "workspace", "time", "error", "second run");
    size_t refused = 0;
    size_t slower = 0;
    size_t left_out = 0;
    for (size_t i = 0; i < sweep->count; i++) {
        const Measurement *trial = &sweep->trials[i].measurement;
        bool may_hide = !all && sweep->count > FEW_CHOICES && !trial->is_logged;
        if (may_hide && trial->outcome == ATTEMPT_REFUSED) {
            refused++;
        } else if (may_hide && trial->is_left_out) {
            left_out++;
        } else if (may_hide && has_faster_knobs(sweep, trial)) {
            slower++;
        } else {
            write_trial(page, trial);
        }
    }
    if (slower > 0) {
        page_line(page, TONE_PLAIN, "", "  and %zu more with slower knobs (--all)", slower);
    }
    if (left_out > 0) {
        page_line(
            page, TONE_PLAIN, "",
            "  and %zu left out as slow to compile; select only this call to try every engine",
            left_out);
    }
    if (refused > 0) {
        page_line(page, TONE_PLAIN, "", "  %zu more do not take this graph (--all)", refused);
    }
    sweep_write_advice(page, sweep);
}

void measurements_write_text(Page *page, const Results *results, bool all) {
    size_t width = page->width;
    page->width = 0; // wrapping would break the columns
    if (results->timings.count > 0) {
        write_timings(page, results, all);
    }
    Sweep sweep = {0};
    while (results_next_sweep(results, &sweep)) {
        write_sweep(page, &sweep, all);
    }
    page->width = width;
}

void libraries_write_text(FILE *out, const Results *results, size_t count) {
    Page page = page_open(out, results->plan->job);
    page.width = 0;
    page_line(&page, TONE_PLAIN, "LIBRARIES", "%-8s %-15s %7s %8s %10s  path", "cuDNN", "verdict",
              "failing", "skipped", "GPU time");
    for (const Results *one = results; one < results + count; one++) {
        page_line(&page, TONE_PLAIN, "", "%-8s %-15s %7" PRIu64 " %8" PRIu64 " %10s  %s",
                  figure_version(one->machine.version).text, verdict_name(results_verdict(one)),
                  one->outcomes[OUTCOME_FAILED] + one->outcomes[OUTCOME_REPRODUCED],
                  one->outcomes[OUTCOME_SKIPPED],
                  one->timings.count > 0 ? figure_seconds(results_total_seconds(one)).text : "-",
                  one->machine.library);
    }
    page_close(&page);
}
