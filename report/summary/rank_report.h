// Writes the table of a job's processes.
#pragma once

#include "analysis/summary/ranks.h"
#include "base/json.h"
#include "report/formats/page.h"

// Writes nothing unless several processes wrote cuDNN's records.
void ranks_write_table(Page *page, const Ranks *ranks, bool all);
// For a JsonList whose context is the Ranks.
void json_add_rank(cJSON *array, const void *ranks, size_t index);
