// Who is to blame for a failure on saved values. Both functions add nothing if `blame` is NULL.
#pragma once

#include "replay/verdict/blame.h"
#include "report/formats/json.h"
#include "report/formats/page.h"

void page_blame(Page *page, const Blame *blame);
void json_add_blame(cJSON *object, const Blame *blame);
