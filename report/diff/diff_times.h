// What `diff --bench` measured. Both write nothing if the comparison has no times.
#pragma once

#include "analysis/diff/comparison.h"
#include "report/formats/json.h"
#include "report/formats/page.h"

void diff_write_times(Page *page, const Comparison *comparison, bool all);
void diff_add_times(cJSON *document, const Comparison *comparison);
