// A self-contained page. Whatever may come from a log has to go through html_text.
#pragma once

#include <stdio.h>

#include "base/text.h"

// Tables are cut at this many rows, so that a page stays small.
enum { MOST_HTML_ROWS = 2000 };

void html_begin(FILE *out, const char *title);
void html_end(FILE *out);

// Printable, and safe both between tags and in a quoted attribute.
void html_text(FILE *out, Slice untrusted);

// `columns` is "Count|Kind". The table can be sorted and filtered if it is `interactive`.
void html_begin_table(FILE *out, const char *heading, const char *columns, bool interactive);
// Says how many of the `rows` lay past MOST_HTML_ROWS.
void html_end_table(FILE *out, size_t rows);
// Writes the text as a cell, and empties it.
void html_cell(FILE *out, Text *text);
void html_number_cell(FILE *out, uint64_t number);
