// A tensor in device memory, as the kernels see it. It may lie at any alignment.
#pragma once

#include <stdint.h>

typedef enum {
    NUMBER_OTHER, // no floating-point type that the kernels know
    NUMBER_DOUBLE,
    NUMBER_FLOAT,
    NUMBER_HALF,
    NUMBER_BFLOAT16,
    NUMBER_E4M3,
    NUMBER_E5M2,
} NumberType;

enum { VIEW_RANK = 8 };

typedef struct {
    char *start;
    NumberType type;
    unsigned width; // of an element, in bytes
    int rank;
    int64_t dims[VIEW_RANK], strides[VIEW_RANK];
} View;
