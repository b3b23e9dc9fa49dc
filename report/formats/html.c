// A compiler cache does not see the files that the assembler includes here: ccache:disable
#include "report/formats/html.h"

#include <inttypes.h>
#include <math.h>

#include "base/embedded.h"

EMBEDDED_FILES(embedded_page_parts);

static const char *part_text(const char *path) {
    return embedded_file(embedded_page_parts, slice_of(path)).data;
}

void html_text(Html *html, Slice untrusted) {
    Text hidden = {0};
    Text printable = {0};
    hidden_paths_apply(&html->paths, untrusted, &hidden);
    text_add_printable(&printable, text_slice(&hidden));
    for (const char *at = text_string(&printable); *at != '\0'; at++) {
        if (strchr("<>&\"'", *at) != NULL) {
            fprintf(html->out, "&#%d;", *at);
        } else {
            fputc(*at, html->out);
        }
    }
    text_free(&hidden);
    text_free(&printable);
}

void html_lines(Html *html, Slice untrusted) {
    for (Slice line; slice_take_line(&untrusted, &line);) {
        html_text(html, line);
        fputs(untrusted.size > 0 ? "\n" : "", html->out);
    }
}

void html_element(Html *html, const char *tag, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    fprintf(html->out, "<%s>", tag);
    html_text(html, text_slice(&text));
    fprintf(html->out, "</%.*s>", (int)strcspn(tag, " "), tag);
    text_free(&text);
}

void html_begin(Html *html, const char *title) {
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n",
          html->out);
    html_element(html, "title", "%s", title);
    fprintf(html->out, "\n<style>\n%s</style></head><body>\n",
            part_text("report/formats/html.css"));
    html_element(html, "h1", "%s", title);
    if (html->origin != NULL) {
        html_element(html, "p class=\"origin\"", "%s", html->origin);
    }
    fputs("\n", html->out);
}

void html_end(Html *html) {
    if (html->paths.numbers.count > 0) {
        html_element(html, "footer",
                     "This page hides the names of folders. One number always stands for the "
                     "same path.");
    }
    fprintf(html->out, "<script>\n%s</script></body></html>\n",
            part_text("report/formats/html.js"));
    hidden_paths_free(&html->paths);
}

void html_begin_table(Html *html, const char *heading, const char *columns, unsigned style) {
    bool interactive = (style & TABLE_SORTS) != 0;
    FILE *out = html->out;
    if (heading != NULL) {
        html_element(html, "h2", "%s", heading);
    }
    fprintf(
        out, "\n<section%s>%s<table><thead><tr>", style & TABLE_SCROLLS ? " class=\"scrolls\"" : "",
        interactive ? "<input type=\"search\" placeholder=\"Filter\" aria-label=\"Filter\">" : "");
    Slice rest = slice_of(columns);
    Slice column;
    while (slice_take_piece(&rest, '|', &column)) {
        fputs(slice_take(&column, ">") ? "<th class=\"number\">" : "<th>", out);
        fprintf(out, interactive ? "<button>%.*s</button></th>" : "%.*s</th>", SLICE_ARGS(column));
    }
    fputs("</tr></thead><tbody>\n", out);
}

void html_end_table(Html *html, size_t rows) {
    fputs("</tbody></table></section>\n", html->out);
    if (rows > MOST_HTML_ROWS) {
        html_element(html, "p", "%s more rows are left out.",
                     figure_count(rows - MOST_HTML_ROWS).text);
    }
}

// A long text gets a least width, so that a narrow window scrolls and does not squeeze it.
void html_cell(Html *html, Text *text) {
    enum { LONG_TEXT = 48 };
    fputs(text->size > LONG_TEXT ? "<td class=\"long\">" : "<td>", html->out);
    html_text(html, text_slice(text));
    fputs("</td>", html->out);
    text_clear(text);
}

void html_number_cell(Html *html, uint64_t number) {
    fprintf(html->out, "<td class=\"number\">%" PRIu64 "</td>", number);
}

void html_bar_cell(Html *html, double part, const char *kind) {
    // A bar that is not empty stays visible.
    double percent = part > 0 ? fmin(fmax(100 * part, 0.5), 100) : 0;
    fprintf(html->out,
            "<td class=\"bar\"><svg aria-hidden=\"true\"><rect class=\"%s\" width=\"%.1f%%\" "
            "height=\"100%%\"/></svg></td>",
            kind, percent);
}
