#include <math.h>

#include "model/calls/call_text.h"
#include "report/diff/diff_report.h"
#include "report/diff/ranking.h"
#include "report/formats/html.h"

enum { MOST_COLUMNS = 8 };

static void write_row(Html *html, const Comparison *comparison, const Problem *problem,
                      const char *how, Aspects aspects) {
    Text text = {0};
    fputs(aspects & ASPECT_OUTCOME ? "<tr class=\"bad\">" : "<tr>", html->out);
    problem_format(&text, problem);
    html_cell(html, &text);
    text_add(&text, how);
    diff_add_aspects(&text, aspects);
    html_cell(html, &text);
    for (size_t g = 0; g < comparison->groups.count && g < MOST_COLUMNS; g++) {
        const SideProblem *entry = side_problem(comparison->groups.items[g].side, problem);
        if (entry != NULL) {
            diff_add_use(&text, entry);
        } else {
            text_add(&text, "absent");
        }
        html_cell(html, &text);
    }
    fputs("</tr>\n", html->out);
    text_free(&text);
}

static void write_table(Html *html, const Comparison *comparison) {
    Text columns = {0};
    text_add(&columns, "Operation|Differs in");
    for (size_t g = 0; g < comparison->groups.count && g < MOST_COLUMNS; g++) {
        text_printf(&columns, "|%s", diff_letter(g).text);
    }
    html_begin_table(html, "Operations that differ", text_string(&columns), TABLE_SORTS);
    text_free(&columns);
    size_t rows = comparison->changed.count + comparison->only_in.count;
    size_t *changes = changes_ranked(comparison);
    size_t *exclusives = exclusives_ranked(comparison);
    for (size_t i = 0; i < rows && i < MOST_HTML_ROWS; i++) {
        if (i < comparison->changed.count) {
            const Change *change = &comparison->changed.items[changes[i]];
            write_row(html, comparison, change->problem, "", change->aspects);
        } else {
            const Exclusive *exclusive =
                &comparison->only_in.items[exclusives[i - comparison->changed.count]];
            write_row(html, comparison, exclusive->entry->problem,
                      exclusive->nearest != NULL ? "from the nearest: " : "no match",
                      exclusive->aspects);
        }
    }
    free(changes);
    free(exclusives);
    html_end_table(html, rows);
}

static void write_timed_operation(Html *html, const TimedOperation *operation, double longest) {
    Text text = {0};
    problem_format(&text, operation->entries[operation->entries[0] == NULL]->problem);
    fputs("<tr>", html->out);
    for (size_t side = 0; side < 2; side++) {
        double seconds = operation->seconds[side] * operation->calls;
        html_element(html, "td class=\"number\"", "%s",
                     operation->entries[side] != NULL ? figure_duration(seconds).text : "absent");
        html_bar_cell(html, longest > 0 ? seconds / longest : 0,
                      timed_operation_differs(operation) ? "computing" : "set-up");
    }
    html_cell(html, &text);
    text_free(&text);
    fputs("</tr>\n", html->out);
}

static void write_times(Html *html, const Times *times) {
    double longest = 0;
    for (size_t i = 0; i < times->timed_count; i++) {
        const TimedOperation *operation = &times->operations.items[i];
        longest =
            fmax(longest, fmax(operation->seconds[0], operation->seconds[1]) * operation->calls);
    }
    html_element(html, "h2", "Times on this GPU");
    html_element(html, "p",
                 "Each row has the time for all calls of one operation, and the largest difference "
                 "comes first. Grey bars are equal within the noise.");
    html_begin_table(html, NULL, ">time in A|A|>time in B|B|operation", TABLE_SCROLLS);
    for (size_t i = 0; i < times->timed_count && i < MOST_HTML_ROWS; i++) {
        write_timed_operation(html, &times->operations.items[i], longest);
    }
    html_end_table(html, times->timed_count);
}

void diff_write_html(FILE *out, const char *origin, const Comparison *comparison) {
    const Sides *sides = comparison->sides;
    Html html = {.out = out, .origin = origin};
    // A side that is a whole folder goes by that folder's own name.
    for (size_t i = 0; i < sides->list.count && !sides->by_process; i++) {
        hidden_paths_add_file(&html.paths, sides->list.items[i]->name);
    }
    for (size_t i = 0; i < sides->jobs.count; i++) {
        hidden_paths_add_job(&html.paths, sides->jobs.items[i]);
    }
    html_begin(&html, "cuDNN logs compared");
    Page page = page_open_html(&html, sides->jobs.items[0]);
    diff_write_page(&page, comparison, false);
    page_close(&page);
    if (comparison->times != NULL && comparison->times->timed_count > 0) {
        write_times(&html, comparison->times);
    }
    if (comparison->changed.count + comparison->only_in.count > 0) {
        write_table(&html, comparison);
    }
    html_end(&html);
}
