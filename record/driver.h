// The NVIDIA driver and its GPUs. They are asked in a child process, since a broken driver can
// hang.
#pragma once

#include <sys/types.h>

#include "model/job/environment.h"

enum { MOST_GPUS = 32 };

typedef struct {
    char version[32]; // "580.65.06"; empty if it is not known
    int cuda;         // the newest CUDA that it runs, as in 13000; 0 without a driver
    Device gpus[MOST_GPUS];
    size_t gpu_count;
} Driver;

typedef struct {
    pid_t child;    // 0 once it has ended
    Driver *answer; // shared with it
} DriverProbe;

DriverProbe driver_probe_start(void);
// Waits up to `seconds` for the child. Returns true only from the call in which its answer arrives.
bool driver_probe_take(DriverProbe *probe, double seconds, Driver *driver);
void driver_probe_stop(DriverProbe *probe);
