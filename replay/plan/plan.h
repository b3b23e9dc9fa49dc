// The calls to reissue, in order: a recipe for each distinct one, and a compact step for each call.
// Planning needs no GPU and no cuDNN.
#pragma once

#include "base/paged_memory.h"
#include "base/spool.h"
#include "model/calls/recorded.h"
#include "model/job/job.h"
#include "replay/plan/graph_assumptions.h"
#include "replay/plan/layout.h"
#include "replay/plan/saved_recipe.h"

// What the log says of a call's outcome.
typedef struct {
    const char *status; // NULL if it gives none
    const char *reason; // cuDNN's own for a failure, or NULL
    const char *warned; // the status that a warning ends on, or NULL
    bool failed;        // which a probe does too

    // The rest comes from `record --light` and `--tensors`.
    // The CUDA error that came while its kernels ran, or NULL. Such a call has `failed`. If it
    // returned success, the error is also its `status`.
    const char *fault;
    int64_t fault_code;
    bool never_returned;
    const char *values_file; // untrusted; or NULL
    bool wrote_nan;          // into one of its outputs
    Digests digests;         // kept only if it wrote NaN, or if `values_file` holds the whole call
} LoggedOutcome;

typedef struct {
    CallPlace place;
    const Recipe *recipe;
    const LoggedOutcome *logged;
    uint64_t handle, stream;
    uint32_t version;
    uint16_t address_count;
    bool keep_state; // a later step reads the state that this one writes or reads
} Step;

typedef struct {
    const Operation *operation;
    CallPlace first;
    uint64_t count;
    uint64_t bytes; // of its buffers
} PlannedOperation;

typedef struct {
    Job *job;
    bool keep_logged_calls; // for verifying
    bool unique; // of the calls that did not fail, only the first of each operation is a step
    // The recipes go into a temporary file, and so need no limit. This suits a reader that visits
    // each of them once, in this process.
    bool pages_recipes;
    bool has_no_size_limit; // A dry run pages too, but has to skip what a replay would skip.

    SavedSource saved;
    SavedRequest saved_request; // of the call that is being added
    PagedMemory paged;
    RecipeStore recipes;
    Spool steps;
    VECTOR(PlannedOperation *) operations;
    uint64_t largest_call_bytes;
    bool has_graph_workspace; // whose size only the library can tell
    // That of the first call which is reissued. A replay has only one value of the variable.
    Tf32Override tf32_override;
    uint64_t folded; // calls that the calls using their descriptors stand for
    Error error;
    bool failed;

    Map recipe_by_call, outcome_by_text, operation_by_identity, last_state_use, last_graphs;
    Recipe *past_limit;
    size_t logged_bytes;
    Map variants; // with `unique`: the operations and conditions that have a step
    ShapeOverrides shape_overrides;
    Placements placements;
    Text entry;
    Arena scratch;
} Plan;

// Start with a Plan that is zeroed but for its first four members, `recipes.on_recipe` and the
// settings in `saved`; this is the job's visitor.
bool plan_add_call(void *plan, const Call *call);
// The visitor's `on_any_call`. It notes what calls outside the selection say about those in it.
void plan_observe_call(void *context, const Call *call);
// Whether the call becomes a step.
bool plan_takes_call(const Call *call);
// After the last call: where processes are interleaved, orders the steps a process at a time.
void plan_finish(Plan *plan);
void plan_free(Plan *plan);

// The value that NVIDIA_TF32_OVERRIDE is to have, or NULL if it is to be left alone.
const char *plan_tf32_override(const Plan *plan);

// A place in the plan. A zeroed cursor is before the first step.
typedef struct {
    uint64_t offset, next; // of this step and the one after it; offsets identify steps
    Step step;
    VECTOR(uint64_t) addresses;
} PlanCursor;

// Moves to the step at `cursor->next`. False at the end, or with `plan->failed` set.
bool plan_next(Plan *plan, PlanCursor *cursor);

// Whether the log shows the call to have failed, and not merely as a probe.
bool step_failed_in_log(const Plan *plan, const Step *step);
// Whether it is a probe of a kind that is never reissued, and so has no outcome.
bool step_is_folded(const Plan *plan, const Step *step);

// Whether any step is neither skipped nor folded.
bool plan_has_work(Plan *plan);

// The offset of the step whose call has this number or else the next higher one, in the file if one
// is named. False if there is none.
bool plan_find_call(Plan *plan, const char *file, uint64_t number, uint64_t *offset);

// Identifies a state buffer across calls.
uint64_t state_key(const Step *step, uint64_t address);
static inline bool role_is_state(Role role) {
    return role == ROLE_STATE_OUT || role == ROLE_STATE_IN || role == ROLE_STATE_UPDATE;
}
// The most device memory that is kept for backward calls at any one time.
uint64_t plan_state_bytes(Plan *plan);
