// Computes some outputs of a convolution or matmul again, in double precision.
#pragma once

#include <stdbool.h>

#include "kernels/view.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { PRODUCT_RANK = 5, SPATIAL_RANK = 3, MOST_EPILOGUE_STEPS = 6, MOST_SAMPLES = 2048 };

typedef enum {
    PRODUCT_NONE,
    PRODUCT_FORWARD,         // a is x, and b is w
    PRODUCT_BACKWARD_DATA,   // a is dy, and b is w
    PRODUCT_BACKWARD_FILTER, // a is x, and b is dy
    PRODUCT_MATMUL,
} ProductKind;

typedef enum { EPILOGUE_ADD, EPILOGUE_MULTIPLY, EPILOGUE_RELU } EpilogueKind;

// value = kind(factor * value, operand_factor * operand)
typedef struct {
    EpilogueKind kind;
    double factor, operand_factor;
} EpilogueStep;

typedef struct {
    ProductKind kind;
    int64_t pad[SPATIAL_RANK], stride[SPATIAL_RANK], dilation[SPATIAL_RANK];
    bool flipped;
    double alpha;
    EpilogueStep steps[MOST_EPILOGUE_STEPS];
    int step_count;
} Formula;

// Every view has PRODUCT_RANK dimensions. Operands and a matmul's batches are broadcast.
typedef struct {
    Formula formula;
    View a, b, result, operands[MOST_EPILOGUE_STEPS];
} ReferenceJob;

typedef struct {
    uint64_t offset; // in the result, in elements
    double expected, found;
    double size; // of what was summed, which rounding errors are in proportion to
} Sample;

// The length of the sum for one output.
uint64_t reference_terms(const ReferenceJob *job);
// Takes the first output, the last, and others by the seed; all of them if `count` is their number.
// Runs on the default stream, waits, and returns a cudaError_t.
int reference_sample(const ReferenceJob *job, uint64_t seed, Sample *samples, unsigned count);

#ifdef __cplusplus
}
#endif
