// What the rules are given, and the checks themselves. For analysis/findings/findings.c, which has
// the table.
#pragma once

#include "analysis/findings/findings.h"
#include "model/computation/convolution.h"

// A call that failed; or, where the log records no status, one of its last.
typedef struct {
    CallPlace place;
    const Failure *failure; // NULL for a suspect
    const char *status;     // without "CUDNN_STATUS_"; empty for a suspect
    const Call *call;       // NULL if it was not kept
    const Field *arguments;
    const Convolution *convolution; // NULL if it has none
    const Choice *choice;           // NULL unless it computes
    CallBufferList buffers;
    const BufferCatalog *addresses;
    const Precedent *precedent; // or NULL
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

// About the arguments of a subject.
Check check_tensor_too_large, check_shape_mismatch, check_misaligned_pointer, check_null_pointer,
    check_workspace_too_small, check_unsupported_algorithm;
// About the machine and the process round a subject.
Check check_earlier_cuda_error, check_worked_before, check_out_of_memory, check_library_load,
    check_runtime_compiler, check_unsupported_gpu, check_no_engine, check_version_mismatch;
// About the whole log.
Check check_overlapping_buffers, check_last_search, check_half_compute_type, check_mixed_versions,
    check_no_arguments, check_nondeterministic, check_half_without_tensor_cores,
    check_changing_shapes, check_piling_up;

// Adds a sentence to the message, and gives true.
bool say(const Inquiry *inquiry, const char *format, ...) __attribute__((format(printf, 2, 3)));
void cite(const Inquiry *inquiry, const char *file, uint64_t line, const char *message);
// Whether a traceback message that bears the subject's status, or any error, matches the pattern,
// whatever its case. The first that does is cited, and its first group given if `found` is not
// NULL.
bool cite_reason(const Inquiry *inquiry, const char *pattern, Slice *found);
// Whether the subject's status has one of the parts in "ALLOC_FAILED|ALLOCATION_FAILED".
bool status_has(const Inquiry *inquiry, const char *parts);
static inline bool has_place(const CallPlace *place) {
    return place->thread != NULL;
}
