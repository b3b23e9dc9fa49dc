// Makes one step of a plan on the GPU.
#pragma once

#include "replay/checks/check.h"
#include "replay/cudnn/invoke.h"
#include "replay/device/device_memory.h"
#include "replay/protocol/options.h"
#include "replay/worker/handles.h"

// Descriptors and execution plans are kept for this many distinct calls, and then all dropped.
enum { MOST_CACHED = 2048 };

typedef struct {
    const ReplayOptions *options;
    Library library;
    Machine machine;
    Batch batch;
    const LogProcess *process; // whose handles these are
    Handles handles;
    DeviceMemory memory;
    Map legacy_calls, execution_plans;
    void *own_handle; // for plans and descriptors, which outlive the logged handles
    void *random_states;
    uint64_t random_state_bytes;
    Text relogged;
    Checker checker;
    Map prepared_under_pressure; // recipes, with the handle that they had
} Executor;

enum { LOGGED_ENGINE = -1 };

// One choice of a sweep.
typedef struct {
    uint64_t number; // from 1
    int64_t engine;
    Measurement measurement;
} Trial;

// One recipe on its way to the GPU: the step's own, the forward call that it needs, or a trial.
typedef struct {
    Executor *executor;
    const Step *step;
    const uint64_t *addresses;
    const Recipe *recipe;
    bool is_logged_call;
    bool may_adapt; // the log is from another machine, and --strict is off
    bool adapted;
    LocalHandle *handle; // NULL if it takes none, or was given none
    CallBuffers buffers;
    Attempt *attempt;
    Trial *trial; // or NULL
    bool under_pressure;
} Issue;

void executor_make_step(Executor *executor, const PlanCursor *cursor, Attempt *attempt);

void executor_sweep_step(Executor *executor, const PlanCursor *cursor);

// For any call, and for the three kinds. Each returns whether the call succeeded.
bool issue_recipe(Issue *issue);
bool issue_legacy_call(Issue *issue);
bool issue_graph_call(Issue *issue);
bool issue_finalize(Issue *issue);

// 0 if the graph cannot be built.
int64_t graph_engine_count(Issue *issue);

// Sets `own_handle`, if it is not set yet.
bool issue_provide_own_handle(Issue *issue);

// Provides the buffers as `issue->buffers.placements` has them, after any forward call they need.
bool issue_provide_buffers(Issue *issue);
// Makes the call, once its buffers are provided.
bool issue_make_call(Issue *issue, Launch launch);
// These two go directly round the call itself; the second judges its status.
void issue_begin_call(Issue *issue);
bool issue_end_call(Issue *issue, int status);
void issue_adapted(Issue *issue, const char *message);
