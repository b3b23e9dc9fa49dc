// Runs a plan in a child process under a time limit. When the child crashes, hangs or breaks its
// CUDA context, that becomes the result of a call, and a new child goes on with the next.
#pragma once

#include <stdio.h>

#include "replay/protocol/channel.h"
#include "replay/protocol/options.h"
#include "replay/verdict/results.h"

// Runs in the child. It sends MESSAGE_READY, makes the steps from `channel->start` on, and sends
// MESSAGE_DONE, unless it has to give up its CUDA context first.
typedef void WorkerMain(Plan *plan, const ReplayOptions *options, const Channel *channel);

typedef enum { REPLAY_RAN, REPLAY_UNAVAILABLE, REPLAY_BROKEN } ReplayEnd;

// Fills `results`, and writes the kernel list to `kernels` if the options ask for one.
ReplayEnd supervisor_run(Results *results, const ReplayOptions *options, WorkerMain *worker,
                         FILE *kernels, Error *error);

// The worker that uses the GPU.
WorkerMain worker_main;

typedef struct {
    int cuda;                // of the toolkit, as in 13000; 0 if there was none
    const char *why_no_cuda; // completes "because"
} WorkerBuild;
WorkerBuild worker_build(void);
