// What the files of this folder work with: a call's inputs, and the patterns chosen for them.
#pragma once

#include "kernels/pattern.h"
#include "model/computation/computation.h"
#include "replay/data/data_sets.h"

// A device buffer that the call reads.
typedef struct {
    size_t buffer; // the caller's own number for it
    const char *name;
    const GraphTensor *tensor; // NULL for a legacy call
    const DataType *type;      // NULL for a legacy call's list of integers
    Tensor shape;              // without dimensions if its layout is not known
} DataInput;

// What one buffer gets under one set.
typedef struct Replacement {
    DataSet set;
    size_t buffer;
    Pattern pattern;
    const struct Replacement *next;
} Replacement;

typedef struct {
    const Computation *computation;
    // The computation's own function, or one that the replay derives from it.
    const ApiFunction *function;
    const DataInput *inputs;
    size_t input_count;
    Arena *arena;
    const Replacement *chosen;
} DataRequest;

// Both give NULL if the call has no such input. `names` is "first|second", and `tensor` may be
// NULL.
const DataInput *request_named(const DataRequest *request, const char *names);
const DataInput *request_tensor(const DataRequest *request, const GraphTensor *tensor);

// Whether the input is there and holds floating-point numbers of at least `bits` bits.
bool input_has_numbers(const DataInput *input, unsigned bits);
// The largest finite number of such an input.
double input_limit(const DataInput *input);

// Gives the input this pattern under the set, in place of any that it had. The pattern's axes are
// numbered as the tensor's are, and its type and layout are filled in here. Nothing happens if the
// input is NULL, or if its type cannot hold the pattern.
void request_give(DataRequest *request, DataSet set, const DataInput *input, Pattern pattern);
// The same for numbers that do not depend on the coordinates.
void request_give_numbers(DataRequest *request, DataSet set, const DataInput *input,
                          Numbers numbers);
// Gives DATA_OUTLIERS, in which about one number in 1,000 is `factor` times as large as the rest.
void request_give_outliers(DataRequest *request, const DataInput *input, double factor);
