// A comparison, for people and for scripts.
#pragma once

#include "analysis/diff/comparison.h"
#include "report/formats/page.h"

void diff_write_text(FILE *out, const Comparison *comparison, bool all);
void diff_write_json(FILE *out, const Comparison *comparison);
void diff_write_html(FILE *out, const char *origin, const Comparison *comparison);

// The parts that the text and the HTML share.
void diff_write_page(Page *page, const Comparison *comparison, bool all);
// "A" for the first group.
Figure diff_letter(size_t group);
// "engine, math type"
void diff_add_aspects(Text *text, Aspects aspects);
// The choices that a side used for a problem, and its failure.
void diff_add_use(Text *text, const SideProblem *entry);
