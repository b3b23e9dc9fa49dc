// Time for measuring and for deadlines.
#pragma once

#include <time.h>

// From an arbitrary start; it never goes back.
static inline double clock_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
