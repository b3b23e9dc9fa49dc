// Writes the groups of operations that differ only in their sizes.
#pragma once

#include "analysis/summary/size_groups.h"
#include "base/json.h"
#include "report/formats/page.h"

void size_group_write_text(Page *page, const char *label, const SizeGroup *group);
// Writes nothing if there are no groups.
void size_groups_write_html(Html *html, const Usage *usage);
// For a JsonList whose context is the SizeGroups.
void json_add_size_group(cJSON *array, const void *groups, size_t index);
