// Decides whether an output of a call is faulty, and whose fault that is.
#pragma once

#include "base/text.h"
#include "kernels/reference/comparison.h"

// The check that failed. It is an Attempt's `cause`.
typedef enum {
    CHECK_NONE,
    CHECK_UNWRITTEN,
    CHECK_NOT_FINITE,
    CHECK_REFERENCE,
    CHECK_STRAY_WRITE,
    CHECK_SECOND_RUN,
    // These two show no bug in cuDNN.
    CHECK_DATA_TOO_LARGE,
    CHECK_READS_PADDING,
} CheckKind;

typedef struct {
    uint64_t count;
    int64_t first; // a position in the output's shape, with the last axis running fastest
} ElementHits;

typedef struct {
    const char *name;
    RefShape shape;
    // From a scan of all its elements. They are 0 if the output was not scanned.
    ElementHits unwritten, not_finite;
    const RefComparison *comparison; // NULL if the output has no reference
    bool has_nan_padding;            // the call had the data "nan-padding"
} OutputFindings;

// Adds a sentence to `faults` unless it gives CHECK_NONE. Hard data may overflow and may leave
// parts of an output undefined, so with `is_hard_data` only what the reference shows to be wrong
// counts.
CheckKind judge_output(const OutputFindings *output, bool is_hard_data, Text *faults);
