// Waiting for the GPU after every small call would be most of the work, so steps are waited for in
// batches. A fault in a batch does not show which step caused it, so the supervisor then has the
// batch made again, one step at a time.
#pragma once

#include "replay/protocol/channel.h"

typedef struct {
    const Channel *channel;
    bool waits_for_every_step;
    uint64_t earlier_launches, bytes; // since the last wait
    bool launched;                    // the present step has used the GPU
    bool ends_batch;                  // the GPU is waited for after the present step
    void *stream;
} Batch;

void batch_begin_step(Batch *batch, uint64_t offset);
// Call before work on a stream. All streams share one block of memory, so they may not overlap.
void batch_will_launch(Batch *batch, void *stream, uint64_t bytes);
// Restarts the time limit, and says whether the logged call is what comes next.
void batch_set_preparing(Batch *batch, bool preparing);
// Waits for the GPU. If the context is broken, this reports it and ends the process.
void batch_wait(Batch *batch);
// Sends a remark about the present step. The step gets a batch to itself, so that it is never made
// again and the remark is not sent twice.
void batch_remark(Batch *batch, MessageKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void batch_end_step(Batch *batch, Attempt *attempt, uint64_t next_offset);
// After the last step.
void batch_finish(Batch *batch);
