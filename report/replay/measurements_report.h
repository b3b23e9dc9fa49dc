// The parts of a replay's report that --bench, --sweep and several --cudnn add.
#pragma once

#include "replay/verdict/results.h"
#include "report/formats/json.h"
#include "report/formats/page.h"

void measurements_write_text(Page *page, const Results *results, bool all);
void measurements_add_json(cJSON *document, const Results *results);
// Fills the object of one choice of a sweep.
void measurement_add_json(cJSON *object, const Measurement *trial);

// "12.3 us" or "4.56 ms"
Figure figure_seconds(double seconds);
// A copy of the timings, of which there has to be one, with the largest share first. Free it.
Measured *timings_by_share(const Results *results);
// Names the choice to use.
void sweep_write_advice(Page *page, const Sweep *sweep);

// The same log under `count` libraries.
void libraries_write_text(FILE *out, const Results *results, size_t count);
