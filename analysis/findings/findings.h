// The likely causes of what a log shows, and what else is worth knowing about it.
#pragma once

#include "analysis/summary/summary.h"

enum { MOST_FINDING_EVIDENCE = 3 };

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE } Severity;

typedef struct {
    const char *file;
    uint64_t line;
    const char *message;
} FindingEvidence;

typedef struct {
    const char *rule;
    Severity severity; // an error only in a log that shows a failure
    bool shown;        // or else suspected
    CallPlace place;   // its thread is NULL if it is about no one call
    Text message;
    const char *advice;
    FindingEvidence evidence[MOST_FINDING_EVIDENCE];
    size_t evidence_count;
} Finding;

typedef struct {
    VECTOR(Finding) list; // one for a rule at most; the gravest and surest first
    Arena arena;
} Findings;

Findings findings_of(const Summary *summary);
void findings_free(Findings *findings);

const char *severity_name(Severity severity);
