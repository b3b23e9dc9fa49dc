// What the worker process keeps from one call to the next.
#pragma once

#include "replay/actions/call_actions.h"
#include "replay/checks/check.h"
#include "replay/device/device_memory.h"
#include "replay/worker/handles.h"

// Descriptors and execution plans are kept for this many distinct calls, and then all dropped.
enum { MOST_CACHED = 2048 };

typedef struct {
    const ReplayOptions *options;
    Library library;
    Machine machine;
    Batch batch;
    Scheduler scheduler;
    Handles handles;
    DeviceMemory memory;
    Map legacy_calls, execution_plans;
    void *own_handle; // for plans and descriptors, which outlive the logged handles
    void *random_states;
    uint64_t random_state_bytes;
    Text relogged;
    Checker checker;

    // These belong to the present call. They are here so that their memory is reused.
    Actions actions;
    PlacedBuffers buffers;
} Executor;
