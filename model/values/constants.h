// cuDNN's enum values and data types.
#pragma once

#include "base/slice.h"

// API_DATA_HALF is CUDNN_DATA_HALF, and so on.
enum {
#define ENUMERATION(type)
#define CONSTANT(name, number, since) API_##name = (number),
#include "model/values/constants.def"
#undef ENUMERATION
#undef CONSTANT
};

// Looks up a full name, such as "CUDNN_DATA_HALF".
bool api_constant(Slice name, int64_t *number);
// The full name of `number` in an enum type, such as "cudnnDataType_t"; or NULL.
const char *api_enumerator(Slice type, int64_t number);
// The version of cuDNN that added a constant, as cudnnGetVersion gives it. It is 0 for one
// that 9.19 had, and for a NULL or unknown name.
uint32_t api_constant_since(const char *name);
// The full name of a status as cuDNN 7 and 8 number them, or NULL.
const char *api_status_before_9(uint64_t number);
// The C type of the items of a cudnnBackendAttributeType_t.
const char *api_attribute_item_type(int attribute_type);

typedef struct {
    int id;
    const char *name; // short, for people
    unsigned bits;    // of one element as the dimensions count them
    int lane;         // the type of each number in an element: int8 for int8x4
} DataType;

// NULL for a type that is not known.
const DataType *api_data_type(int64_t id);
