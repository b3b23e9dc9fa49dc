// What `record` saved about a job, as part of its summary.
#pragma once

#include "report/json.h"
#include "report/page.h"

void recordings_write_text(Page *page, const Job *job, bool all);
// "recordings"
void json_add_recordings(cJSON *document, const Job *job);
