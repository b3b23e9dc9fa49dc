// Reissues the calls of the graph API.
#pragma once

#include "replay/worker/submission.h"

// The first is for the calls that run an execution plan, the second for cudnnBackendFinalize.
extern const CallKind graph_call, finalize_call;

// Launches the CUDA graph that the call has filled, and waits for it.
bool graph_call_launch(Submission *submission);
// Takes the Submission after that, launches the same graph, and returns a cudaError_t.
int graph_call_launch_again(void *context);
