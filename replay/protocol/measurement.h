// What --bench found for a call, or --sweep for one of its choices.
#pragma once

#include "replay/protocol/attempt.h"

typedef struct {
    char choice[48];
    bool is_logged;
    AttemptKind outcome;
    char status[STATUS_NAME_SIZE]; // empty unless cuDNN returned a failing one
    char detail[320];
    uint64_t workspace;
    double seconds, spread;
    double error, ratio; // see CheckResult; they are negative without a reference
    bool repeated, varies;
} Measurement;

void measurement_note_attempt(Measurement *measurement, const Attempt *attempt);
