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
    bool is_rough; // it was clearly slower than another choice, and was timed only briefly

    // For a choice of the graph API. EngineConfig explains the last two.
    bool is_left_out; // see engine_choice_may_be_left_out
    bool has_engine;
    int64_t engine;
    char knobs[192];
    uint32_t rank;
    uint64_t notes;
} Measurement;

void measurement_note_attempt(Measurement *measurement, const Attempt *attempt);
