// The table of rules. docs/findings.md describes each of them.
#pragma once

#include "analysis/findings/inquiry.h"

typedef struct {
    const char *name;
    Severity severity; // the gravest; without a failure, an error becomes a warning
    ClueKind clue;     // console text that is enough by itself
    Check *of_subject, *of_log;
    const char *clue_message;
    Advice advice;
    // The rules whose findings can have this one as their effect: "first|second".
    const char *may_follow;
    bool is_about_fault; // it follows from any finding that explains the CUDA fault
    bool is_last_resort; // it is left out if an earlier row has found a cause
} Rule;

// Of two findings that are equally grave and sure, that of the earlier row comes first.
extern const Rule rules[];
extern const size_t rule_count;
