// How a replay is to be run.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *cudnn; // a library, its folder or a Python environment; NULL to search
    int device;
    bool strict;
    double time_limit; // seconds for one call
    bool list_kernels;
    bool verify;
    int relog; // a file that gets cuDNN's own log of the replay, or -1
} ReplayOptions;
