// Where the host's time went.
#pragma once

#include "analysis/summary/summary.h"
#include "report/formats/json.h"
#include "report/formats/page.h"

void time_write_text(Page *page, const Summary *summary);
// "host_time"
void json_add_host_time(cJSON *document, const TimeSpent *spent);
