// The replay's policy is decided in this layer, without CUDA or cuDNN. The worker carries out the
// resulting actions, and the C export prints them.
//
// This file has what depends on earlier steps: handles, streams, state and memory pressure. Its
// actions become the statements of an exported main(). call_actions.h has the inside of one call.
#pragma once

#include "replay/actions/handle_table.h"
#include "replay/actions/state_table.h"
#include "replay/protocol/options.h"

typedef enum {
    PURPOSE_LOGGED,  // the step's own call
    PURPOSE_FORWARD, // it makes the state that the step's call lacks
    PURPOSE_TRIAL,   // it is one choice of a sweep
    PURPOSE_STRESS,  // the step's own call again, on other data
} Purpose;

typedef struct {
    const Step *step;
    const uint64_t *addresses;
    const Recipe *recipe;
    Purpose purpose;
    DataSet data;
    int handle;          // the slot of the handle that it uses, makes or destroys; or NO_SLOT
    int stream;          // the number of the stream that the handle is set to
    int stream_argument; // the number of the stream that it takes as an argument, if it does
    StateSlots state;
    // The last of those slots takes the output y from a forward call to the step's call.
    bool passes_output;
    bool keeps_state;    // a later call reads its state
    bool under_pressure; // see --free-memory
} ScheduledCall;

typedef enum {
    STEP_RELEASE_HANDLE, // destroy the handle in the slot, if it holds one
    STEP_LIFT_PRESSURE,  // give back the memory that --free-memory has taken
    STEP_CALL,
    STEP_DROP_STATE, // empty the slots
} StepActionKind;

typedef struct {
    StepActionKind kind;
    union {
        int handle;
        ScheduledCall call;
        StateSlots dropped;
    };
} StepAction;

// Start with a Scheduler that is zeroed but for `options`.
typedef struct {
    const ReplayOptions *options;
    VECTOR(StepAction) actions; // for the latest step
    const LogProcess *process;
    HandleTable handles;
    StateTable states;
    DataSet data; // of the calls that are being scheduled
    Map prepared; // the calls that have run under pressure
} Scheduler;

// Replaces `actions` with those of the step. They point into the cursor, and assume that every
// call succeeds; state_table_lose corrects that.
void schedule_step(Scheduler *scheduler, const PlanCursor *cursor);
// Whether the data set changes what the call or one of its forward calls is given.
bool data_suits_call(const Recipe *recipe, DataSet data);
// After schedule_step, replaces `actions` with those that make the step's call again on other data.
void schedule_stress(Scheduler *scheduler, const PlanCursor *cursor, DataSet data);
// Gives a variant of the step's call for a sweep. It leaves no state and is never under pressure.
ScheduledCall schedule_trial(Scheduler *scheduler, const PlanCursor *cursor, const Recipe *recipe);
void scheduler_free(Scheduler *scheduler);
