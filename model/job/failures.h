// Tells the failures that a log shows from the probes that healthy programs make all the time.
#pragma once

#include "model/computation/catalog.h"

// More failures than this are counted but not kept.
enum { MOST_FAILURES = 1000, MOST_EVIDENCE = 4 };

typedef enum {
    FAILURE_STATUS,
    FAILURE_FAULT, // the call returned success, and the failure's status is the CUDA error
    FAILURE_NO_RETURN,
} FailureKind;

#define STATUS_NO_RETURN "NEVER_RETURNED"

typedef struct {
    uint64_t line;
    char *message;
    const char *file; // NULL for that of the failure
} Evidence;

typedef struct {
    CallPlace place; // its number is 0 for an error on the console that belongs to no call
    CallOrigin origin;
    bool from_console;
    // Failures are sorted by this time, and then by the order in which they were read.
    char order_time[TIME_SIZE];
    uint64_t order;
    char status[STATUS_NAME_SIZE];
    // A query that failed with no computation after it may still have been only a probe.
    bool certain;
    const char *doubt; // why a failure that cuDNN did not log is not certain, or NULL
    bool has_arguments;
    char *reason;    // cuDNN's own, or NULL
    char *call_text; // the call in one line
    Evidence evidence[MOST_EVIDENCE];
    size_t evidence_count;
    const Operation *operation; // of a computing call
    char time[TIME_SIZE];
    Call *call; // a copy, while there is room for it; or NULL

    // The rest comes from `record --light`.
    FailureKind kind;
    bool needs_recorder; // cuDNN's own log might not show this failure
    FaultProgress progress;
    int64_t fault_code;
    uint64_t waiting_calls; // that were queued on the GPU when the fault came
    bool has_free_memory;
    uint64_t free_memory;
} Failure;

typedef VECTOR(Failure) FailureList;

typedef struct {
    FailureList undecided;
    uint64_t unkept;
    uint64_t last_computed; // the number of its last call that computed, or made a plan
    char latest_failure_time[TIME_SIZE];
} ThreadFailures;

// Zeroed, it is empty.
typedef struct {
    FailureList failures; // complete and in order of time after failures_finish
    uint64_t unkept, probes, seen, undecided;
    VECTOR(ThreadFailures) threads;
    size_t copied_bytes[2];        // of calls that cannot be probes, and of those that may
    char last_time[TIME_SIZE];     // of the latest call that was read
    char earliest_time[TIME_SIZE]; // of a certain failure
    Map failed_trials;
    Arena scratch;
} Failures;

void failures_add(Failures *failures, const Call *call, Catalog *catalog);
// Lists a call that returned no failing status as failed. The result is valid until the list
// changes.
Failure *failures_add_unreported(Failures *failures, const Call *call, Catalog *catalog,
                                 FailureKind kind, const char *status);
void failures_remove(Failures *failures, size_t index);

// An error that only the console shows.
typedef struct {
    const Call *suspect; // the computing call that it may be about, or NULL
    const char *status, *file;
    uint64_t line;
    const char *text, *doubt;
    bool is_fault;
} ConsoleFailure;

// Call this after failures_finish. The file, the doubt and the arena have to outlive the failures.
void failures_add_from_console(Failures *failures, const ConsoleFailure *error, Catalog *catalog,
                               FunctionNames *names, Arena *arena);
// Call this if the end of the file is missing. A refused query with no computation after it may
// then still have been a probe.
void failures_note_cut_end(Failures *failures, const char *file);
void failures_finish(Failures *failures);
void failures_free(Failures *failures);

// Makes the failure uncertain, unless `doubt` is NULL.
void failure_cast_doubt(Failure *failure, const char *doubt);
// Why a failure is not certain.
const char *failure_doubt(const Failure *failure);

// After failures_finish: whether the call's thread computes, or makes a plan, after it.
bool failures_computes_later(const Failures *failures, const CallPlace *place);
// After failures_finish: whether the application got past a failure of this call, because it is a
// query that a computation follows, or an autotuning trial.
bool failures_is_probe(const Failures *failures, const CallPlace *place);
