#include "report/formats/html.h"

#include <inttypes.h>

static const char style[] =
    ":root{color-scheme:light dark;--line:#8884;--bad:#d32f2f;--doubt:#b26a00;--good:#2e8b40}"
    "body{font:15px/1.45 system-ui,sans-serif;max-width:80rem;margin:2rem auto;padding:0 1rem}"
    "h1{font-size:1.3rem;overflow-wrap:anywhere}h2{font-size:1.1rem;margin:2rem 0 .5rem}"
    ".line{display:grid;grid-template-columns:7.5rem minmax(0,1fr)}"
    ".line span{white-space:pre-wrap;overflow-wrap:anywhere}.first{margin-top:.5rem}"
    ".bad b,tr.bad{color:var(--bad)}.doubt b{color:var(--doubt)}.good b{color:var(--good)}"
    "table{border-collapse:collapse;width:100%;font-size:13px}"
    "td,th{text-align:left;vertical-align:top;padding:.25rem .6rem;border-bottom:1px solid "
    "var(--line)}"
    "td{overflow-wrap:break-word}.number{text-align:right}section{overflow-x:auto}"
    "th button{all:unset;cursor:pointer}th button:focus-visible{outline:auto}"
    "[aria-sort=ascending]:after{content:' \\25B2'}[aria-sort=descending]:after{content:' \\25BC'}"
    "input{font:inherit;padding:.2rem .5rem;margin-bottom:.5rem;width:18rem;max-width:90%}"
    "svg{width:100%;font-size:11px}svg text{fill:currentColor}"
    ".set-up{fill:#8886}.computing{fill:#3b7dd8}.failure{fill:var(--bad)}";

static const char script[] =
    "for (const input of document.querySelectorAll('input')) {\n"
    "  const table = input.nextElementSibling, body = table.tBodies[0];\n"
    "  input.oninput = () => {\n"
    "    const words = input.value.toLowerCase().split(/\\s+/);\n"
    "    for (const row of body.rows) {\n"
    "      const text = [...row.cells].map(cell => cell.textContent).join(' ').toLowerCase();\n"
    "      row.hidden = !words.every(word => text.includes(word));\n"
    "    }\n"
    "  };\n"
    "  const heads = [...table.querySelectorAll('th')];\n"
    "  const collator = new Intl.Collator('en', {numeric: true});\n"
    "  heads.forEach((head, column) => head.onclick = () => {\n"
    "    const sign = head.getAttribute('aria-sort') === 'ascending' ? -1 : 1;\n"
    "    heads.forEach(other => other.removeAttribute('aria-sort'));\n"
    "    head.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');\n"
    "    const key = row => row.cells[column].textContent;\n"
    "    body.append(...[...body.rows].sort((a, b) => sign * collator.compare(key(a), key(b))));\n"
    "  });\n"
    "}\n";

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
    fprintf(out, "</title>\n<style>%s</style></head><body>\n<h1>", style);
    html_text(out, slice_of(title));
    fputs("</h1>\n", out);
}

void html_end(FILE *out) {
    fprintf(out, "<script>\n%s</script></body></html>\n", script);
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
