// Built in place of the rest of this folder where there is no CUDA toolkit.
#include "replay/supervisor/supervisor.h"

void worker_main(Plan *plan, const ReplayOptions *options, const Channel *channel) {
    (void)plan, (void)options;
    channel_send_text(channel, MESSAGE_UNAVAILABLE,
                      "this cudnnlog was built without GPU replay, because " WHY_NO_CUDA);
}

WorkerBuild worker_build(void) {
    return (WorkerBuild){.why_no_cuda = WHY_NO_CUDA};
}
