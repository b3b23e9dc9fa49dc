// Built in place of kernel_trace.c where the CUDA toolkit has no CUPTI headers.
#include "replay/worker/kernel_trace.h"

bool kernel_trace_start(const char *cudnn_path, Error *error) {
    (void)cudnn_path;
    return FAIL(error, "--kernels needs CUPTI, and this cudnnlog was built without it; install the "
                       "toolkit's CUPTI development package and build again");
}

void kernel_trace_collect(Batch *batch, bool send) {
    (void)batch, (void)send;
}
