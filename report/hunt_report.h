// The parts of a replay's report that --bench, --sweep and several --cudnn add.
#pragma once

#include "replay/results.h"
#include "report/json.h"
#include "report/page.h"

void hunt_write_text(Page *page, const Results *results, bool all);
void hunt_add_json(cJSON *document, const Results *results);

// The same log under `count` libraries.
void libraries_write_text(FILE *out, const Results *results, size_t count);
