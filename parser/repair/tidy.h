// Undoes what terminals, browsers and editors do to the characters of a line.
#pragma once

#include "base/text.h"

// Drops colour codes and the spaces at the end, turns odd spaces and quotes into plain ones, and
// resolves HTML entities and backslash escapes. The result is in `scratch` if anything changed.
Slice tidy_line(Slice line, Text *scratch);

// Whether a tidy line has control characters or broken UTF-8.
bool tidy_has_binary(Slice line);
// The control characters in it that no program prints on purpose.
size_t tidy_count_controls(Slice line);
