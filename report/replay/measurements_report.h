// The parts of a replay's report that --bench, --sweep and several --cudnn add.
#pragma once

#include "replay/verdict/results.h"
#include "report/formats/json.h"
#include "report/formats/page.h"

void measurements_write_text(Page *page, const Results *results, bool all);
void measurements_add_json(cJSON *document, const Results *results);

// The same log under `count` libraries.
void libraries_write_text(FILE *out, const Results *results, size_t count);
