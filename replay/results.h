// The outcome of every call of a replay, and the verdict that follows from them.
#pragma once

#include "analysis/tally.h"
#include "replay/judge.h"

// More results, or distinct remarks of one kind, than this are counted but not kept.
enum { MOST_RESULTS = 1000 };

typedef enum {
    VERDICT_OK,
    VERDICT_PLANNED,
    VERDICT_REPRODUCED,
    VERDICT_FAILED,
    VERDICT_NOT_REPRODUCED,
    VERDICT_INCOMPLETE,
} Verdict;

typedef struct {
    CallPlace place;
    Outcome outcome;
    const char *status; // returned here; NULL if there was none
    const char *message;
} Result;

// Something that holds for `count` calls of one function.
typedef struct {
    CallPlace first;
    uint64_t count;
    const char *message;
} Remark;

typedef struct {
    VECTOR(Remark *) remarks;
    Map by_text;
    uint64_t total; // with those that were not kept
} Remarks;

// Start with one that is zeroed but for its first two members.
typedef struct {
    Plan *plan;
    bool dry_run;

    Machine machine;
    Tally functions; // reissued, or planned
    VECTOR(Result) results;
    Remarks adapted, skipped, assumed;
    uint64_t outcomes[OUTCOME_SKIPPED + 1];
    uint64_t verified;
    uint64_t without_status; // computing calls whose outcome the log does not give
    bool met_logged_failure, failed_before_it;
    Result logged_failure; // what became of the first failure of the log that was selected
    double seconds;        // of reissuing, without start-up
    Arena arena;
} Results;

// The attempt is not looked at in a dry run, or for a step that the plan skips.
void results_add(Results *results, const Step *step, const Attempt *attempt);
void results_remark(Results *results, Remarks *remarks, const Step *step, const char *message);

Verdict results_verdict(const Results *results);
// False if it rests on a logged failure that may have been only a probe.
bool results_verdict_is_certain(const Results *results);
const char *verdict_name(Verdict verdict);
void results_free(Results *results);
