// Built in place of the rest of this folder where there is no CUDA toolkit.
#include "replay/supervisor/supervisor.h"

void worker_main(Plan *plan, const ReplayOptions *options, const Channel *channel) {
    (void)plan, (void)options;
    channel_send_text(channel, MESSAGE_UNAVAILABLE,
                      "this cudnnlog cannot use a GPU: it was built without the CUDA toolkit. "
                      "Install that (12 or later, from developer.nvidia.com/cuda-downloads), put "
                      "nvcc on PATH, delete the build folder and build again");
}

int worker_cuda_version(void) {
    return 0;
}
