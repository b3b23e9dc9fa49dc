#include "replay/device/batch.h"

#include <cuda_runtime_api.h>
#include <unistd.h>

enum { MOST_LAUNCHES = 128, MOST_BYTES = 256 * 1024 * 1024 };

void batch_begin_step(Batch *batch, uint64_t offset) {
    Progress *progress = batch->channel->progress;
    batch->launched = false;
    batch->ends_batch = batch->waits_for_every_step || offset < batch->channel->one_by_one_until;
    progress->step = offset;
    batch_set_preparing(batch, true);
}

void batch_set_preparing(Batch *batch, bool preparing) {
    batch->channel->progress->preparing = preparing;
    batch->channel->progress->ticks++;
}

static void end_with_fault(Batch *batch, cudaError_t fault, Attempt *attempt) {
    bool is_this_step = batch->earlier_launches == 0;
    AttemptKind kind =
        is_this_step && attempt->kind == ATTEMPT_STATUS ? ATTEMPT_STATUS : ATTEMPT_FAULT;
    attempt_end(attempt, kind, "broke the CUDA context%s: %s (CUDA error %d)",
                is_this_step && batch->channel->progress->preparing ? " while being prepared" : "",
                cudaGetErrorString(fault), (int)fault);
    attempt->cause = (int)fault;
    attempt->context_lost = true;
    attempt->call_faulted = is_this_step && !batch->channel->progress->preparing;
    channel_send(batch->channel, is_this_step ? MESSAGE_ATTEMPT : MESSAGE_BATCH_FAULT, attempt,
                 sizeof *attempt);
    _exit(0);
}

static void wait_for_gpu(Batch *batch, Attempt *attempt) {
    cudaError_t fault = cudaDeviceSynchronize();
    if (fault != cudaSuccess) {
        end_with_fault(batch, fault, attempt);
    }
    cudaGetLastError(); // A failed allocation, say, would otherwise be blamed on the next launch.
    Progress *progress = batch->channel->progress;
    batch->earlier_launches = batch->bytes = 0;
    progress->confirmed = progress->step;
    progress->others_pending = false;
    progress->ticks++;
}

void batch_wait(Batch *batch) {
    wait_for_gpu(batch, &(Attempt){0});
}

void batch_will_launch(Batch *batch, void *stream, uint64_t bytes) {
    if (batch->earlier_launches > 0 && (stream != batch->stream || bytes >= MOST_BYTES)) {
        batch_wait(batch);
    }
    batch->stream = stream;
    batch->bytes += bytes;
    batch->launched = true;
    batch->channel->progress->last_launch = batch->channel->progress->step;
}

void batch_remark(Batch *batch, MessageKind kind, const char *format, ...) {
    if (batch->earlier_launches > 0) {
        batch_wait(batch);
    }
    batch->ends_batch = true;
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    channel_send_text(batch->channel, kind, text_string(&text));
    text_free(&text);
}

void batch_end_step(Batch *batch, Attempt *attempt, uint64_t next_offset) {
    Progress *progress = batch->channel->progress;
    // A success needs a message if the sender's results were wrong.
    bool succeeded = attempt->kind == ATTEMPT_SUCCEEDED && attempt->sender == SENDER_DID_NOT_FAIL;
    bool full = batch->earlier_launches + 1 >= MOST_LAUNCHES || batch->bytes >= MOST_BYTES;
    bool pending = batch->launched || batch->earlier_launches > 0;
    if (!succeeded || (pending && (batch->ends_batch || full))) {
        wait_for_gpu(batch, attempt);
    } else if (batch->launched) {
        batch->earlier_launches++;
        progress->others_pending = true;
    }
    if (batch->earlier_launches == 0) {
        progress->confirmed = next_offset;
    }
    if (!succeeded) {
        channel_send(batch->channel, MESSAGE_ATTEMPT, attempt, sizeof *attempt);
    }
}

void batch_finish(Batch *batch) {
    if (batch->earlier_launches > 0) {
        batch_wait(batch);
    }
    channel_send(batch->channel, MESSAGE_DONE, NULL, 0);
}
