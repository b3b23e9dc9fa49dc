// Finds in the digests of `record --tensors` where a NaN began. docs/findings.md has the rules.
#pragma once

#include "model/job/job.h"

typedef enum {
    NAN_MADE,          // out of finite inputs
    NAN_FROM_INFINITY, // the call's inputs hold infinities and no NaN
    NAN_FROM_OUTSIDE,  // an input holds NaN, and no earlier call of the process had written any
    NAN_CONTAINED,     // an input holds NaN, and the outputs do not
    NAN_OVERFLOW,      // the call made an infinity out of finite inputs
} NanKind;

// A call whose digests show values that are not finite.
typedef struct {
    NanKind kind;
    CallPlace place; // its thread is NULL if there was no such call
    char time[TIME_SIZE];
    const Operation *operation;
    Digests digests;
    const char *values_file; // or NULL
    // It is a backward call in half precision with a huge gradient, as loss scaling makes on
    // purpose.
    bool fits_loss_scaling;
    bool follows_unseen_calls; // earlier calls of its process are missing, or have no digests
    Arena arena;
} NanEvent;

typedef struct {
    NanEvent scaled; // it fits loss scaling, and its operation has not yet run without NaN again
    bool has_nan, has_unseen_calls;
} ProcessNans;

// Zeroed, it is empty. Of the events of several processes, the earliest is kept.
typedef struct {
    uint64_t digested_calls, other_calls; // that compute and did not fail
    NanEvent first;                       // that wrote NaN, apart from those in `recovered`
    NanEvent made;                        // the first of the kind NAN_MADE, if `first` is another
    NanEvent overflow, contained;
    NanEvent recovered; // the first NaN of loss scaling that the program got past
    uint64_t recoveries;
    VECTOR(ProcessNans) processes; // by index
} NanSearch;

// Takes every call of the job, while the job visits it.
void nan_search_add(NanSearch *search, Job *job, const Call *call);
void nan_search_finish(NanSearch *search);
void nan_search_free(NanSearch *search);

static inline bool nan_event_happened(const NanEvent *event) {
    return event->place.thread != NULL;
}
