// --check: what a call did to the memory round its buffers, and whether its results are sound.
#pragma once

#include "replay/checks/accuracy.h"
#include "replay/checks/launch.h"

// Two copies of a call's block. Zeroed, it is empty.
typedef struct {
    char *before, *after;
    uint64_t capacity;
} Checker;

typedef enum {
    CHECK_NONE,
    CHECK_UNWRITTEN,
    CHECK_NOT_FINITE,
    CHECK_REFERENCE,
    CHECK_STRAY_WRITE,
    CHECK_SECOND_RUN
} CheckKind;

typedef struct {
    CheckKind first_fault;
    Text faults;          // empty if it passed
    const char *unjudged; // why its results were not looked at, or NULL
    bool compared, repeated;
    Accuracy accuracy; // if it was compared with the reference
    bool varies;       // if it was repeated
    int error;         // a cudaError_t; unless it is 0, the check is not whole
} CheckResult;

// Before the call, with its buffers filled and guarded. Returns a cudaError_t.
int check_begin(Checker *checker, const PlacedBuffers *buffers);
// After it succeeded. This may make the call again; other bits are then no fault if it `may_vary`.
CheckResult check_end(Checker *checker, const PlacedBuffers *buffers, Launch launch, bool may_vary);
