// The results of a replay or a dry run, for people and for scripts.
#pragma once

#include <stdio.h>

#include "replay/verdict/results.h"
#include "report/formats/page.h"

// What the verdict does and does not mean, one sentence an item. Free it with notes_free.
typedef VECTOR(Text) Notes;
Notes replay_notes(const Results *results);
void notes_free(Notes *notes);

// Unless `all` is set, long lists are cut to what fits a screen or two.
void replay_write_text(FILE *out, const Results *results, bool all);
// The same on a page. A web page gets no measurements, because it has charts for them.
void replay_write_page(Page *page, const Results *results, bool all);
// Of the first of `count` libraries, and under "libraries" of each.
void replay_write_json(FILE *out, const Results *results, size_t count);
