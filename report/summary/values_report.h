// What a summary says of the digests and the saved values of `record --tensors`.
#pragma once

#include "analysis/summary/summary.h"
#include "base/json.h"
#include "report/formats/page.h"

// The calls at which a NaN began.
void values_write_nans(Page *page, const Summary *summary);
// How much was scanned, what else the digests show, and the files that hold values.
void values_write_details(Page *page, const Summary *summary, bool all);
// "values"
void json_add_values(cJSON *document, const Summary *summary);
