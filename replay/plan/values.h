// The synthetic contents of buffers, and host numbers in cuDNN's data types.
#pragma once

#include "model/values/constants.h"
#include "model/values/roles.h"

typedef enum { FILL_NOTHING, FILL_RANDOM, FILL_RAMP, FILL_LIST } FillKind;

typedef struct {
    FillKind kind;
    uint64_t keep, set;            // random: the masks of kernels/fill.h
    const DataType *data;          // random: set for plain data, which --fill may replace
    uint64_t first, step, modulus; // ramp
    unsigned width;                // ramp: the bytes of an integer
    const int32_t *list;           // as many as the buffer holds
} Fill;

// Floating-point numbers get a random sign and a size from 1/8 to 2; integers are small and not
// negative. Without a type the buffer is zeroed.
Fill fill_for(const DataType *type, Content content);
// Integers (first + i * step) % modulus; a modulus of 0 means none.
Fill fill_with_ramp(const DataType *type, uint64_t first, uint64_t step, uint64_t modulus);

// Where buffers overlap, the one that is choosier about its contents is filled in a later round.
// Gives -1 for one that is not filled.
enum { FILL_ROUNDS = 3 };
int fill_round(const Fill *fill);

typedef struct {
    _Alignas(16) unsigned char bytes[16];
    int type; // of the number
} Scalar;

// False for a type in which cuDNN takes no host scalar.
bool scalar_encode(const DataType *type, double value, Scalar *scalar);
