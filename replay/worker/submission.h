// One call on its way to the GPU, and the steps that all kinds of call have in common.
#pragma once

#include "replay/worker/execution_plan.h"
#include "replay/worker/executor.h"

// One choice of a sweep.
typedef struct {
    uint64_t number;            // from FIRST_TRIAL
    const EngineConfig *config; // NULL for the logged engine, and for a legacy call
    ExecutionPlan *plan;        // if it is built already; the call takes it
    double best_seconds;        // of the step's earlier trials, or 0
    Measurement measurement;
} Trial;

typedef struct {
    Executor *executor;
    const ScheduledCall *call;
    Attempt *attempt;
    Trial *trial; // NULL unless the call is a trial

    const Recipe *recipe; // the call's own, or its translation
    PlacedBuffers *buffers;
    void *handle; // NULL if it takes none, or was given none
    bool adapted;
    bool has_other_engine; // the heuristics' choice stands in for the logged one
    bool is_bound;
    double reference_seconds; // that the forward program and the checks of this round have taken

    // These are for the functions of its CallKind.
    void *prepared;
    Backend descriptors; // that last only as long as the call
    void *argument;      // a stream, a variant pack, or the descriptor to finalize
    void *cuda_graph, *cuda_executable;
    RefNotes notes; // of a graph's engine, if the call is checked
} Submission;

// What differs between the legacy API, the graph API and the calls that manage handles. A function
// that returns false has set the attempt. All but `run` may be NULL.
typedef struct {
    bool (*prepare)(Submission *submission, bool may_change_engine);
    // The size that this cuDNN asks for, or 0 if it does not say.
    uint64_t (*needed_bytes)(Submission *submission, size_t buffer);
    // Comes in every round, unless it has set `is_bound`.
    bool (*bind)(Submission *submission);
    // Takes the Submission, and returns cuDNN's status. It may be called many times.
    int (*run)(void *submission);
    // Comes last, whatever has happened.
    void (*finish)(Submission *submission);
} CallKind;

static inline bool submission_is_logged(const Submission *submission) {
    return submission->call->purpose == PURPOSE_LOGGED;
}

// Sets the executor's `own_handle`, if it is not set yet.
bool submission_provide_own_handle(Submission *submission);
// Tells the user, unless the call is a trial or a forward call.
void submission_adapted(Submission *submission, const char *message);
void submission_describe_shortfall(const Submission *submission, size_t buffer, uint64_t needed,
                                   Text *text);

// These two go directly before and after the call itself. The second returns whether it succeeded.
void submission_begin_call(Submission *submission);
bool submission_end_call(Submission *submission, int status);
