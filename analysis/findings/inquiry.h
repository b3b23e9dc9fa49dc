// What a rule is given, and how it writes its finding.
#pragma once

#include "analysis/findings/advice.h"
#include "analysis/findings/cuda_faults.h"
#include "analysis/summary/summary.h"

enum { MOST_FINDING_EVIDENCE = 3 };

typedef enum { SEVERITY_ERROR, SEVERITY_WARNING, SEVERITY_NOTE } Severity;

typedef struct {
    const char *file;
    uint64_t line;
    const char *message;
} FindingEvidence;

typedef struct {
    const char *rule;
    Severity severity; // an error only in a log that shows a failure; a check may lower it
    bool shown;        // or else suspected
    CallPlace place;   // its thread is NULL if it is about no one call
    Text message;
    const char *advice;
    FindingEvidence evidence[MOST_FINDING_EVIDENCE];
    size_t evidence_count;

    const char *follows_from;     // the rule of the finding that probably caused this one, or NULL
    bool is_effect;               // that cause is shown
    bool explains_fault;          // it says why a kernel broke the CUDA context
    bool explains_nan;            // that a recording shows, which counts as a failure
    const char *unless_explained; // a last sentence for a finding that follows from no other
} Finding;

// The call that a rule examines. It is a call that failed or, if the log records no status, one of
// the last calls.
typedef struct {
    CallPlace place;
    const Failure *failure; // NULL for a suspect
    const char *status;     // without "CUDNN_STATUS_"; empty if it returned no failure
    const Call *call;       // NULL if it was not kept
    // The rest is empty unless the call was kept and has its arguments.
    const Argument *arguments;
    const Graph *graph;             // NULL if it has none
    const Convolution *convolution; // likewise
    const Choice *choice;           // NULL unless it computes
    BufferList buffers;
    const AddressList *addresses;
    const Precedent *precedent;         // or NULL
    const Operation *operation;         // NULL unless it computes
    const AttentionSettings *attention; // NULL for anything else
    const CudaFault *fault; // the error that the failure shows to have broken the context, or NULL
    bool may_have_faulted;  // the call's own kernels ran last before that fault
} Subject;

typedef struct {
    const Summary *summary;
    const Observations *observations;
    const Subject *subject; // NULL for a rule about the whole log
    Finding *finding;
    Arena *arena; // lasts as long as the findings
} Inquiry;

// Each writes the finding's message and says whether the rule fires.
typedef bool Check(const Inquiry *inquiry);

// Adds a sentence to the message, and gives true.
bool say(const Inquiry *inquiry, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Replaces the advice of the rule.
void advise(const Inquiry *inquiry, const Advice *advice);
// "2x16x128"; it lasts as long as the findings.
const char *shape_text(const Inquiry *inquiry, Integers dims);
void cite(const Inquiry *inquiry, const char *file, uint64_t line, const char *message);
// Searches the traceback messages that have the subject's status or are errors, ignoring case. The
// first message that matches the pattern is cited in the finding. If `found` is not NULL, it gets
// the pattern's first group.
bool cite_reason(const Inquiry *inquiry, const char *pattern, Slice *found);
// Whether the subject's status has one of the parts in "ALLOC_FAILED|ALLOCATION_FAILED".
bool status_has(const Inquiry *inquiry, const char *parts);
// Whether the call is known to have returned a failure, and which.
bool subject_has_status(const Inquiry *inquiry);
// The GPU of the process, or NULL if the log does not tell.
const Device *device_of(const Inquiry *inquiry, const LogProcess *process);
static inline bool has_place(const CallPlace *place) {
    return place->thread != NULL;
}
