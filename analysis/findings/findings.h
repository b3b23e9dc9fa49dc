// The likely causes of what a log shows, and what else is worth knowing about it.
#pragma once

#include "analysis/findings/inquiry.h"

typedef struct {
    VECTOR(Finding)
    list; // one for a rule at most; the gravest and surest first, and a cause before its effects
    Arena arena;
} Findings;

Findings findings_of(const Summary *summary);
void findings_free(Findings *findings);

const char *severity_name(Severity severity);
