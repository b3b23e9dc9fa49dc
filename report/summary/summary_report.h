// A finished Summary, for people and for scripts.
#pragma once

#include <stdio.h>

#include "analysis/summary/failure_context.h"
#include "analysis/summary/summary.h"
#include "analysis/summary/timeline.h"
#include "report/formats/page.h"

// Unless `all` is set, long lists are cut to what fits a screen or two.
// All that comes before the operations.
void summary_write_opening(Page *page, const Summary *summary, bool all);
void summary_write_text(FILE *out, const Summary *summary, bool all);
void summary_write_json(FILE *out, const Summary *summary);
void summary_write_csv(FILE *out, const Summary *summary);
// The timeline, the calls round the failure and the operations, as parts of a page.
void summary_write_html_tables(Html *html, const Summary *summary, const Timeline *timeline,
                               const FailureContext *failure_context);
