// Checks the values that a call has written.
#pragma once

#include "replay/checks/checker.h"
#include "replay/protocol/check_record.h"
#include "replay/verdict/output_faults.h"

typedef struct {
    const RefProgram *program; // NULL if the call has no reference
    bool is_hard_data;         // see judge_output
    bool may_vary;             // a second run may give other bits
    double seconds;            // see RefRun
    bool has_nan_padding;      // see OutputFindings
} CheckRules;

typedef struct {
    CheckKind first_fault;
    uint64_t faulty_outputs; // see Attempt
    Text faults;             // empty if the call passed
    const char *unjudged;    // why its results were not looked at, or NULL
    int error;               // a cudaError_t; unless it is 0, the check is not whole

    // These three are 0 unless the call was compared with the reference.
    ElementCounts counts;
    double ratio;          // the largest of an error to its bound
    double relative_error; // the largest error in an output, divided by its largest value

    bool repeated, varies;
} CheckResult;

// Keeps the first error. True if there has been none.
bool check_went_well(CheckResult *result, int error);
void check_note_fault(CheckResult *result, CheckKind kind);
// Whether the buffer holds values that the call gives to its caller.
bool buffer_is_result(const PlacedBuffers *buffers, size_t index);

void check_outputs(Checker *checker, const PlacedBuffers *buffers, const CheckRules *rules,
                   CheckResult *result);
