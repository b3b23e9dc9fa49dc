// Computes some outputs of a convolution or matmul again, in double precision.
#pragma once

#include <stdbool.h>

#include "kernels/view.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { PRODUCT_RANK = 5, SPATIAL_RANK = 3, MOST_FUSED_STEPS = 12, MOST_SAMPLES = 2048 };

typedef enum {
    PRODUCT_NONE,
    PRODUCT_FORWARD,         // a is x, and b is w
    PRODUCT_BACKWARD_DATA,   // a is dy, and b is w
    PRODUCT_BACKWARD_FILTER, // a is x, and b is dy
    PRODUCT_MATMUL,
} ProductKind;

typedef enum { FUSED_ADD, FUSED_MULTIPLY, FUSED_RELU } FusedKind;

// What a step works on: the sum, or each element of an input before it is multiplied.
typedef enum { STAGE_RESULT, STAGE_A, STAGE_B } FusedStage;

// value = kind(factor * value, operand_factor * operand)
typedef struct {
    FusedKind kind;
    double factor, operand_factor;
    FusedStage stage;
} FusedStep;

typedef struct {
    ProductKind kind;
    int64_t pad[SPATIAL_RANK], stride[SPATIAL_RANK], dilation[SPATIAL_RANK];
    bool flipped;
    double alpha;
    FusedStep steps[MOST_FUSED_STEPS];
    int step_count;
} Formula;

// Every view has PRODUCT_RANK dimensions. Operands and a matmul's batches are broadcast.
typedef struct {
    Formula formula;
    View a, b, result, operands[MOST_FUSED_STEPS];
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
