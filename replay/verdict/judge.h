// Compares what happened here with what the log shows. A false "reproduced" is the worst answer,
// so every doubt goes the other way.
#pragma once

#include "replay/plan/plan.h"
#include "replay/protocol/attempt.h"

typedef enum {
    OUTCOME_OK,
    OUTCOME_PROBE, // refused here, at a call whose refusal the application gets past
    OUTCOME_REPRODUCED,
    OUTCOME_FAILED,
    OUTCOME_NOT_REPRODUCED,
    OUTCOME_SKIPPED,
} Outcome;

// Adds the explanation to `message`, unless the outcome is ok or a probe.
Outcome judge(const Plan *plan, const Step *step, const Attempt *attempt, const Machine *machine,
              Text *message);

// Whether two calls failed here in the same way: status and reason, fault, signal or check.
bool attempts_are_alike(const Attempt *one, const Attempt *other);

// Whether a larger workspace could do away with the failure that the log shows.
bool failure_may_be_about_size(const LoggedOutcome *logged);

const char *outcome_name(Outcome outcome);
