// Lists the kernels that a call launches, through CUPTI.
#pragma once

#include "base/error.h"
#include "replay/device/batch.h"

// Looks for CUPTI beside the cuDNN at `cudnn_path` first. Call it before the GPU is opened.
bool kernel_trace_start(const char *cudnn_path, Error *error);

// Waits for the GPU and takes the kernels launched since the last time. With `send`, each goes to
// the supervisor as name, grid and block, in launch order.
void kernel_trace_collect(Batch *batch, bool send);
