// The outcome of every call of a replay, and the verdict that follows from them.
#pragma once

#include "analysis/summary/tally.h"
#include "replay/protocol/check_record.h"
#include "replay/protocol/measurement.h"
#include "replay/protocol/options.h"
#include "replay/verdict/blame.h"
#include "replay/verdict/judge.h"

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
    const Attempt *attempt;
    const Blame *blame; // NULL if there are no saved values to tell by
    const Recipe *recipe;
} Result;

// A program may well go on after a NaN. So a graver failure decides the verdict, though it is
// later.
typedef enum {
    GRAVITY_NONE,
    GRAVITY_PASSED_NAN_ON,
    GRAVITY_WRONG_RESULTS,
    GRAVITY_FAILED, // with a status or a CUDA fault
} Gravity;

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

typedef struct {
    CallPlace place;
    const Recipe *recipe;
    uint64_t count; // of the logged calls that it stands for
    Measurement measurement;
    uint32_t version; // of the cuDNN that logged it, or 0
    bool failed_in_log;
} Measured;

typedef VECTOR(Measured) MeasuredList;

// The checks of one operation on one data set. If several calls were checked, this is the worst.
typedef struct {
    CallPlace place;
    const Operation *operation;
    const char *data;  // the name of a stress data set, or NULL
    const char *fault; // NULL if it passed
    ElementCounts counts;
    double ratio, seconds;
} CheckedOperation;

// The trials of one call.
typedef struct {
    const Measured *trials;
    size_t count;
} Sweep;

typedef struct {
    enum {
        THRESHOLD_NOT_SOUGHT,
        THRESHOLD_FOUND,
        THRESHOLD_FAILS_ANYWAY,
        THRESHOLD_NEVER_FAILS,
    } kind;
    uint64_t fails, passes; // bytes left free
} Threshold;

// Start with one that is zeroed but for its first three members.
typedef struct Results {
    Plan *plan;
    bool dry_run;
    void (*on_trial)(const struct Results *results); // or NULL; it shows a sweep's progress

    Machine machine;
    Tally functions; // reissued, or planned
    VECTOR(Result) results;
    Remarks adapted, skipped, assumed, not_compared, saved_values, reads_padding;
    uint64_t outcomes[OUTCOME_SKIPPED + 1];
    uint64_t verified, checked, compared;
    uint64_t folded;         // probes of kinds that are never reissued
    uint64_t without_status; // computing calls whose outcome the log does not give
    bool met_logged_failure, failed_before_it;
    Gravity logged_gravity;
    Result logged_failure; // what became of the first failure of the log that was selected
    double seconds;        // of reissuing, without start-up
    ReplayOptions options; // zeroed if nothing ran
    MeasuredList timings, trials;
    size_t steps_to_sweep; // for `on_trial`
    VECTOR(CheckedOperation *) checks;
    Map check_by_key;
    ElementCounts elements; // of all checks
    uint64_t stressed;      // checks on stress data
    Threshold threshold;
    const struct Errata *errata; // with --errata; see replay/sweep/errata.h
    Arena arena;
} Results;

// The attempt is not looked at in a dry run, or for a step that the plan skips.
void results_add(Results *results, const Step *step, const Attempt *attempt);
void results_remark(Results *results, Remarks *remarks, const Step *step, const char *message);

void results_measure(Results *results, MeasuredList *list, const Step *step,
                     const Measurement *measurement);

void results_add_check(Results *results, const Step *step, const CheckRecord *record);

// Start with a zeroed sweep. False after the last.
bool results_next_sweep(const Results *results, Sweep *sweep);
// Among the choices that work within that workspace; NULL if none does.
const Measurement *sweep_fastest(const Sweep *sweep, uint64_t workspace);
double results_total_seconds(const Results *results);

static inline double measured_total_seconds(const Measured *timing) {
    return timing->measurement.seconds * (double)timing->count;
}

// 0 for a call that is no convolution or matmul.
static inline double measured_teraflops(const Measured *timing) {
    return timing->measurement.seconds > 0
               ? timing->recipe->floating_operations / timing->measurement.seconds / 1e12
               : 0;
}

// Of the application, whether or not they were reissued.
static inline uint64_t results_call_count(const Results *results) {
    return results->functions.total + results->outcomes[OUTCOME_SKIPPED] + results->folded +
           results->plan->folded;
}

static inline bool results_have_failure(const Results *results) {
    return results->outcomes[OUTCOME_FAILED] + results->outcomes[OUTCOME_REPRODUCED] > 0;
}

Verdict results_verdict(const Results *results);
// False if it rests on a logged failure that may have been only a probe, or on a full device.
bool results_verdict_is_certain(const Results *results);
const char *verdict_name(Verdict verdict);
void results_free(Results *results);
