// A compiler cache does not see the files that the assembler includes here: ccache:disable
#include "report/formats/html.h"

#include <inttypes.h>

#include "base/embedded.h"

EMBEDDED_FILES(embedded_page_parts);

static const char *part_text(const char *path) {
    return embedded_file(embedded_page_parts, slice_of(path)).data;
}

void html_text(FILE *out, Slice untrusted) {
    Text printable = {0};
    text_add_printable(&printable, untrusted);
    for (const char *at = text_string(&printable); *at != '\0'; at++) {
        if (strchr("<>&\"'", *at) != NULL) {
            fprintf(out, "&#%d;", *at);
        } else {
            fputc(*at, out);
        }
    }
    text_free(&printable);
}

void html_begin(FILE *out, const char *title) {
    fputs("<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
          "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<title>",
          out);
    html_text(out, slice_of(title));
    fprintf(out, "</title>\n<style>\n%s</style></head><body>\n<h1>",
            part_text("report/formats/html.css"));
    html_text(out, slice_of(title));
    fputs("</h1>\n", out);
}

void html_end(FILE *out) {
    fprintf(out, "<script>\n%s</script></body></html>\n", part_text("report/formats/html.js"));
}

void html_begin_table(FILE *out, const char *heading, const char *columns, bool interactive) {
    fprintf(out, "<h2>%s</h2>\n<section>%s<table><thead><tr>", heading,
            interactive ? "<input type=\"search\" placeholder=\"Filter\" aria-label=\"Filter\">"
                        : "");
    Slice rest = slice_of(columns);
    Slice column;
    while (slice_take_piece(&rest, '|', &column)) {
        fprintf(out, interactive ? "<th><button>%.*s</button></th>" : "<th>%.*s</th>",
                SLICE_ARGS(column));
    }
    fputs("</tr></thead><tbody>\n", out);
}

void html_end_table(FILE *out, size_t rows) {
    fputs("</tbody></table></section>\n", out);
    if (rows > MOST_HTML_ROWS) {
        fprintf(out, "<p>%s more rows are left out.</p>\n",
                figure_count(rows - MOST_HTML_ROWS).text);
    }
}

void html_cell(FILE *out, Text *text) {
    fputs("<td>", out);
    html_text(out, text_slice(text));
    fputs("</td>", out);
    text_clear(text);
}

void html_number_cell(FILE *out, uint64_t number) {
    fprintf(out, "<td class=\"number\">%" PRIu64 "</td>", number);
}
