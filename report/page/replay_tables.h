// The tables and charts of a replay's page.
#pragma once

#include "replay/verdict/results.h"
#include "report/formats/page.h"

// The checks, the timings and the sweeps, as far as the replay has them.
void replay_tables_write(Page *page, const Results *results);
// The same log under `count` libraries.
void replay_tables_write_libraries(Html *html, const Results *results, size_t count);
