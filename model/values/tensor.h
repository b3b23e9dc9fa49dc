// The shape of a tensor, whichever API described it.
#pragma once

#include "base/text.h"
#include "model/values/argument.h"
#include "model/values/constants.h"

enum { TENSOR_RANK_LIMIT = 32 };

typedef struct {
    const DataType *type; // NULL if it is not known
    Integers dims;
    Integers strides; // in elements; as many as there are dimensions
} Tensor;

// Reads a block that has dimensions: a tensor, filter or sequence descriptor. Strides that it
// does not print follow from its format, or are packed.
bool tensor_of_descriptor(const Argument *descriptor, Arena *arena, Tensor *tensor);

// The setters for four dimensions take each size and stride as an argument of its own.
enum { TENSOR_SINGLE_RANK = 4 };
extern const char *const tensor_single_dims[TENSOR_SINGLE_RANK];
extern const char *const tensor_single_strides[TENSOR_SINGLE_RANK];
// Reads the shape in a descriptor, or in the arguments of a function that sets one. Strides that
// are not given are 0.
bool tensor_as_set(const Argument *block, Arena *arena, Tensor *tensor);

// The bytes from the first element to the end of the last. False if that cannot be told: an
// unknown type, a negative dimension or stride, or more than 63 bits.
bool tensor_span(const Tensor *tensor, uint64_t *bytes);

// False for a negative dimension, or more than 64 bits count.
bool tensor_elements(const Tensor *tensor, uint64_t *count);

// Leaves out the strides of dimensions of size 1, which address nothing.
uint64_t tensor_hash(uint64_t seed, const Tensor *tensor);

bool tensor_is_packed(const Tensor *tensor, bool channels_last);

// "NCHW", "NDHWC" and the like, "packed" or "strided"; NULL where size-1 dimensions make the
// channels-first and channels-last orders the same.
const char *tensor_layout(const Tensor *tensor);

Tensor tensor_copy(const Tensor *tensor, Arena *arena);

bool integers_same(Integers a, Integers b);
bool integers_all_are(Integers integers, int64_t value);
Integers integers_copy(Integers integers, Arena *arena);
// "2x16x128"
void integers_format(Text *text, Integers integers, const char *separator);
