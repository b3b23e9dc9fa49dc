// A call that is ready to be made, any number of times.
#pragma once

typedef struct {
    int (*run)(void *context); // gives cuDNN's status
    void *context;
} Launch;
