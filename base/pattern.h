// One-off searches with a regular expression of the program's own. Not for the per-line path.
#pragma once

#include "base/slice.h"

// Gives the first group of the first match, or without a group the whole match. Without a match
// `found` is left as it is.
bool pattern_capture(const char *pattern, Slice text, Slice *found);
