#include <inttypes.h>

#include "report/formats/html.h"
#include "report/summary/operation_table.h"
#include "report/summary/size_group_report.h"
#include "report/summary/summary_report.h"

enum { NAME_WIDTH = 130, PLOT_WIDTH = 1000, TRACK_HEIGHT = 30, BAR_HEIGHT = 24 };

typedef struct {
    size_t first, last; // the slots in use
    uint64_t tallest;
    double slot_width;
} Scale;

static Scale scale_of(const Timeline *timeline) {
    Scale scale = {.first = TIMELINE_SLOTS - 1};
    for (size_t t = 0; t < timeline->track_count; t++) {
        for (size_t s = 0; s < TIMELINE_SLOTS; s++) {
            uint64_t calls = timeline->tracks[t].calls[s];
            scale.first = calls > 0 && s < scale.first ? s : scale.first;
            scale.last = calls > 0 && s > scale.last ? s : scale.last;
            scale.tallest = calls > scale.tallest ? calls : scale.tallest;
        }
    }
    scale.slot_width = PLOT_WIDTH / (double)(scale.last - scale.first + 1);
    return scale;
}

static void write_bar(FILE *out, const Scale *scale, size_t track, size_t slot, uint64_t calls,
                      const char *class) {
    // One call must stay visible beside thousands.
    enum { LOWEST = 4 };
    if (calls > 0 && slot >= scale->first && slot <= scale->last) {
        double height = LOWEST + (BAR_HEIGHT - LOWEST) * (double)calls / (double)scale->tallest;
        fprintf(out, "<rect class=\"%s\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>",
                class, NAME_WIDTH + (double)(slot - scale->first) * scale->slot_width,
                (double)(track * TRACK_HEIGHT) + BAR_HEIGHT - height, scale->slot_width, height);
    }
}

static void write_timeline(FILE *out, const Timeline *timeline, const FailureList *failures) {
    Scale scale = scale_of(timeline);
    size_t bottom = timeline->track_count * TRACK_HEIGHT + 12;
    fprintf(out,
            "<h2>Timeline</h2>\n<p>Calls on the host, not kernels: computing in blue, set-up in "
            "grey, failures in red.</p>\n"
            "<section><svg class=\"timeline\" role=\"img\" aria-label=\"Calls over time\" "
            "viewBox=\"0 0 %d %zu\">",
            NAME_WIDTH + PLOT_WIDTH, bottom + 4);
    for (size_t t = 0; t < timeline->track_count; t++) {
        const Track *track = &timeline->tracks[t];
        fprintf(out, "\n<text y=\"%zu\">thread %" PRIu64 "%s</text>", t * TRACK_HEIGHT + BAR_HEIGHT,
                track->thread->id,
                timeline->shares_last_track && t + 1 == TIMELINE_TRACKS ? " and others" : "");
        for (size_t s = scale.first; s <= scale.last; s++) {
            write_bar(out, &scale, t, s, track->calls[s], "set-up");
            write_bar(out, &scale, t, s, track->computing[s], "computing");
        }
    }
    for (size_t i = 0; i < failures->count; i++) {
        const Track *track = timeline_track(timeline, failures->items[i].place.thread);
        size_t slot = 0;
        if (track != NULL && timeline_slot(timeline, failures->items[i].time, &slot)) {
            write_bar(out, &scale, (size_t)(track - timeline->tracks), slot, scale.tallest,
                      "failure");
        }
    }
    fprintf(out,
            "\n<text x=\"%d\" y=\"%zu\">0 s</text><text x=\"%d\" y=\"%zu\" "
            "text-anchor=\"end\">%.3g s</text></svg></section>\n",
            NAME_WIDTH, bottom, NAME_WIDTH + PLOT_WIDTH, bottom,
            (double)(scale.last - scale.first + 1) * timeline->slot_seconds);
}

static void write_window(Html *html, const char *heading, const Window *window, const Job *job) {
    FILE *out = html->out;
    Text text = {0};
    html_begin_table(html, heading, ">call|>line|>thread|function|operation", TABLE_PLAIN);
    for (size_t i = 0; i < window->count; i++) {
        const Neighbour *call = &window->calls[i];
        bool failed = call->failed && !failures_is_probe(&job->failures, &call->place);
        if (i > 0 && call->order > window->calls[i - 1].order + 1) {
            uint64_t gap = call->order - window->calls[i - 1].order - 1;
            fprintf(
                out,
                "<tr><td colspan=\"3\"></td><td colspan=\"2\"><i>%s set-up call%s</i></td></tr>\n",
                figure_count(gap).text, plural(gap));
        }
        fputs(failed ? "<tr class=\"bad\">" : "<tr>", out);
        html_number_cell(html, call->place.number);
        html_number_cell(html, call->place.line);
        html_number_cell(html, call->place.thread->id);
        text_printf(&text, "%s%s", call->place.function->name,
                    failed         ? " (failed)"
                    : call->failed ? " (a refused support check)"
                                   : "");
        html_cell(html, &text);
        if (call->operation != NULL) {
            operation_format(&text, call->operation, false);
        }
        html_cell(html, &text);
        fputs("</tr>\n", out);
    }
    html_end_table(html, window->count);
    text_free(&text);
}

static bool is_ever_filled(const Usage *usage, OperationColumn column) {
    Text cell = {0};
    bool filled = false;
    for (size_t i = 0; i < usage->operations.count && !filled; i++) {
        const OperationUse *use = usage_operation(usage, i);
        operation_add_cell(&cell, use, column);
        filled = column == COLUMN_TRIAL ? !use->used : cell.size > 0;
    }
    text_free(&cell);
    return filled;
}

static void write_operations(Html *html, const Usage *usage) {
    FILE *out = html->out;
    Text text = {0};
    bool shown[COLUMN_FUNCTION];
    for (OperationColumn column = 0; column < COLUMN_FUNCTION; column++) {
        shown[column] = is_ever_filled(usage, column);
        if (shown[column]) {
            text_separate(&text, "|");
            text_add(&text, operation_column_name(column));
        }
    }
    html_begin_table(html, "Operations", text_string(&text), TABLE_SORTS);
    text_clear(&text);
    for (size_t i = 0; i < usage->operations.count && i < MOST_HTML_ROWS; i++) {
        fputs("<tr>", out);
        for (OperationColumn column = 0; column < COLUMN_FUNCTION; column++) {
            if (shown[column]) {
                operation_add_cell(&text, usage_operation(usage, i), column);
                html_cell(html, &text);
            }
        }
        fputs("</tr>\n", out);
    }
    html_end_table(html, usage->operations.count);
    text_free(&text);
}

void summary_write_html_tables(Html *html, const Summary *summary, const Timeline *timeline,
                               const FailureContext *failure_context) {
    const Job *job = summary->job;
    const FailureList *failures = &job->failures.failures;
    if (timeline->track_count > 0) {
        write_timeline(html->out, timeline, failures);
    }
    const Window *window =
        failures->count > 0 ? failure_context_of(failure_context, &failures->items[0].place) : NULL;
    Window end = failure_context_of_end(failure_context);
    write_window(html, window != NULL ? "Calls around the failure" : "Last calls",
                 window != NULL ? window : &end, job);
    if (summary->usage.operations.count > 0) {
        size_groups_write_html(html, &summary->usage);
        write_operations(html, &summary->usage);
    }
}
