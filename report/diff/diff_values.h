// Where the values of recordings with digests part.
#pragma once

#include "analysis/diff/comparison.h"
#include "base/json.h"
#include "report/formats/page.h"

// Compares a group with the first one. `letter` is the group's.
void diff_write_values(Page *page, const Group *group, const char *letter);
// "values"
void diff_add_values(cJSON *document, const Comparison *comparison);
