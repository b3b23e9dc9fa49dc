// A finished Summary, for people and for scripts.
#pragma once

#include <stdio.h>

#include "analysis/summary.h"

// Unless `all` is set, long lists are cut to what fits a screen or two.
void summary_write_text(FILE *out, const Summary *summary, bool all);
void summary_write_json(FILE *out, const Summary *summary);
