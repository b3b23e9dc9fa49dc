// The part of a replay's report that --errata adds.
#pragma once

#include "replay/sweep/errata.h"
#include "report/formats/json.h"
#include "report/formats/page.h"

// Both do nothing unless the results have `errata`.
void errata_write_text(Page *page, const Results *results, bool all);
void errata_add_json(cJSON *document, const Results *results);
