// cuDNN's enum values and data types.
#pragma once

#include "base/slice.h"

// API_DATA_HALF is CUDNN_DATA_HALF, and so on.
enum {
#define CONSTANT(name, number) API_##name = (number),
#include "model/api/constants.def"
#undef CONSTANT
};

// Looks up a full name, such as "CUDNN_DATA_HALF".
bool api_constant(Slice name, int64_t *number);
// The full name of `number` among the constants that start with `prefix`, or NULL.
const char *api_constant_name(const char *prefix, int64_t number);

typedef struct {
    int id;
    const char *name; // short, for people
    unsigned bits;    // of one element as the dimensions count them
    int lane;         // the type of each number in an element: int8 for int8x4
} DataType;

// NULL for a type that is not known.
const DataType *api_data_type(int64_t id);
