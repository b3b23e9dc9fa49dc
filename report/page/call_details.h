// All that a log holds about one call: its traceback, graph, buffers, arguments and records.
#pragma once

#include "report/formats/page.h"

// `title` says why the call is shown, as in "The failing call". The section is folded unless it
// `is_open`. The records are shown if the job was read with `keeps_raw`.
void call_details_write(Page *page, const Call *call, const char *title, bool is_open);
