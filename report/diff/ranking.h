// The order in which reports for people give the differences: failures first, and then by work.
#pragma once

#include "analysis/diff/comparison.h"

// Both give indexes into the comparison's list. The caller frees the result.
size_t *changes_ranked(const Comparison *comparison);
size_t *exclusives_ranked(const Comparison *comparison);
