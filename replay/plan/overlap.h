// Finds the calls whose results mean nothing, mostly because their buffers overlap.
#pragma once

#include "replay/plan/layout.h"

// NULL if the results of the call can be checked. The buffers have to be placed.
const char *why_results_are_unjudged(const Recipe *recipe, const Placements *placements);
