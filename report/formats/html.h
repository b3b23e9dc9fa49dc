// A self-contained page. Whatever may come from a log or name a file has to go through html_text,
// or through one of the functions that call it.
#pragma once

#include <stdio.h>

#include "report/formats/hidden_paths.h"

// Tables are cut at this many rows, so that a page stays small.
enum { MOST_HTML_ROWS = 2000 };

// Start with one that is zeroed but for `out` and `origin`, and add the known paths before
// html_begin.
typedef struct {
    FILE *out;
    const char *origin; // the program and the options that write the page, or NULL
    HiddenPaths paths;
} Html;

void html_begin(Html *html, const char *title);
// This also frees it.
void html_end(Html *html);

// Printable, without local paths, and safe both between tags and in a quoted attribute.
void html_text(Html *html, Slice untrusted);
// The same for a text that keeps its line breaks.
void html_lines(Html *html, Slice untrusted);
// A whole element round untrusted text. `tag` may have attributes, as in "td class=\"number\"".
void html_element(Html *html, const char *tag, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

enum {
    TABLE_PLAIN = 0,
    TABLE_SORTS = 1,   // the reader can sort and filter it
    TABLE_SCROLLS = 2, // a long one scrolls within the page
};

// `columns` is "Kind|>Count", where ">" marks a column of numbers. The heading may be NULL.
void html_begin_table(Html *html, const char *heading, const char *columns, unsigned style);
// Says how many of the `rows` lay past MOST_HTML_ROWS.
void html_end_table(Html *html, size_t rows);
// Writes the text as a cell, and empties it.
void html_cell(Html *html, Text *text);
void html_number_cell(Html *html, uint64_t number);
// One bar of a chart, which fills this part of its cell. `kind` is a class of html.css.
void html_bar_cell(Html *html, double part, const char *kind);
