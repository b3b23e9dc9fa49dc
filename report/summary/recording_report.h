// What `record` saved about a job, as part of its summary.
#pragma once

#include "report/formats/json.h"
#include "report/formats/page.h"

void recordings_write_text(Page *page, const Job *job, bool all);
// "recordings"
void json_add_recordings(cJSON *document, const Job *job);
