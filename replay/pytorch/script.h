// A log's failing calls, or else its distinct operations, as a PyTorch script. See docs/export.md.
#pragma once

#include "replay/plan/plan.h"
#include "replay/pytorch/translation.h"

// A call that the script makes, or has to leave out.
typedef struct {
    Step step;
    Translation translation;
    const char *description;
    bool failed; // in the log
} TorchCall;

// Start with one that is zeroed but for its first three members. The plan has to be `unique`.
typedef struct {
    Plan *plan;
    const ReplayOptions *options;
    bool all_calls; // also those that did not fail, when some did

    // python_script_finish sets these.
    VECTOR(TorchCall *) calls, left_out;
    SavedFileList saved_files; // that the calls read
    uint64_t healthy_left_out; // distinct calls, since the script has only the failing ones
    unsigned logged_needs;     // of all the operations, which tell the backend flags
    bool autotunes;
    bool has_failure; // among the selected calls

    PlanCursor cursor;
    Map call_by_variant, network_by_thread, choice_by_problem, threads_without_engine;
    Arena lasting, scratch;
} PythonScript;

// For every call of the log, also outside the selection.
void python_script_observe_call(PythonScript *script, const Call *call);
// Follows plan_add_call for the same call.
void python_script_add_call(PythonScript *script, const Call *call);
// Chooses the calls. Returns false if the script would make none, or too many. `left_out` is set
// in either case.
bool python_script_finish(PythonScript *script, Error *error);
void python_script_free(PythonScript *script);
