// Bugs in cuDNN, or in how a framework calls it, that a log can be matched against.
// docs/findings.md lists them.
#pragma once

#include "analysis/findings/advice.h"

typedef enum {
    SYMPTOM_WRONG_RESULT = 1 << 0, // which no log shows
    SYMPTOM_NAN = 1 << 1,
    SYMPTOM_ILLEGAL_ADDRESS = 1 << 2,
} Symptom;

typedef struct {
    bool (*matches)(const Operation *operation);
    uint32_t first_version; // as cudnnGetVersion gives it
    uint32_t fixed_in;      // 0 if no fix is known
    int architecture;       // the major compute capability; 0 for any
    unsigned symptoms;
    // Healthy logs match it all the time, so it is mentioned only if there is a sign of a symptom.
    bool needs_symptom;
    Framework framework; // whose bug it is; FRAMEWORK_UNKNOWN for one of cuDNN's
    const char *description, *source;
    Advice work_around;
} KnownIssue;

// All rows, for index 0 until NULL.
const KnownIssue *known_issue_at(size_t index);
