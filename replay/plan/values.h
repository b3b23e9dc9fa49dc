// The synthetic contents of buffers, and host numbers in cuDNN's data types.
#pragma once

#include "kernels/pattern.h"
#include "model/values/constants.h"
#include "model/values/roles.h"

typedef enum { FILL_NOTHING, FILL_RANDOM, FILL_RAMP, FILL_LIST, FILL_PATTERN } FillKind;

typedef struct {
    FillKind kind;
    uint64_t keep, set;            // random: the masks of a Generator
    const DataType *data;          // random: set for plain data, which --fill may replace
    double factor;                 // random: that of a Generator
    uint64_t first, step, modulus; // ramp
    unsigned width;                // ramp: the bytes of an integer
    const int32_t *list;           // as many as the buffer holds
    const Pattern *pattern;
} Fill;

// Floating-point numbers get a random sign and a size from 1/8 to 2; integers are small and not
// negative. Without a type the buffer is zeroed.
Fill fill_for(const DataType *type, Content content);
// The same number everywhere, in a floating-point type.
Fill fill_with_number(const DataType *type, double number);
// Integers (first + i * step) % modulus; a modulus of 0 means none.
Fill fill_with_ramp(const DataType *type, uint64_t first, uint64_t step, uint64_t modulus);

// The generator for any fill but a list.
Generator fill_generator(const Fill *fill);

// Where buffers overlap, the last fill wins. So signed numbers are filled in round 0, positive
// numbers and patterns of numbers in round 1, and indexes in round 2. A buffer that is not filled
// has the round -1.
enum { FILL_ROUNDS = 3 };
int fill_round(const Fill *fill);

typedef struct {
    _Alignas(16) unsigned char bytes[16];
    int type; // of the number
} Scalar;

// False for a type in which cuDNN takes no host scalar.
bool scalar_encode(const DataType *type, double value, Scalar *scalar);
