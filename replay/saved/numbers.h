// Looks through the numbers of a buffer in host memory.
#pragma once

#include "kernels/reference/program.h"
#include "model/values/tensor.h"

// Where a buffer's numbers lie.
typedef struct {
    RefType type;   // REF_EXACT if they cannot be read
    unsigned width; // of a number, in bytes
    // Without `is_shaped` the buffer is taken as one row, and may also hold bytes of no element.
    bool is_shaped;
    RefShape shape;
    int64_t strides[REF_RANK];
} NumberLayout;

// `shape` has no type if the buffer's elements are not known, and `type` may be NULL. No two
// elements of the result share their place.
NumberLayout number_layout(const Tensor *shape, const DataType *type, uint64_t bytes);
static inline bool layout_has_floats(const NumberLayout *layout) {
    return layout->type != REF_EXACT && layout->type < REF_INT64;
}
// Adds "[0,3,7]" for a position, in which the last axis runs fastest.
void shape_format_position(Text *text, const RefShape *shape, int64_t position);

// A place among the numbers, in the order of their positions. Zeroed, it is before the first.
typedef struct {
    int64_t count, position;
    int64_t offset; // in numbers
    int64_t index[REF_RANK];
} NumberCursor;

// Moves to the next number that lies within the first `bytes`. False after the last.
bool layout_next(const NumberLayout *layout, uint64_t bytes, NumberCursor *cursor);
double layout_number(const NumberLayout *layout, const char *buffer, const NumberCursor *cursor);

typedef struct {
    uint64_t nan, positive_inf, negative_inf;
    double most; // of the finite numbers
} NumberCounts;

NumberCounts count_numbers(const NumberLayout *layout, Slice buffer);

typedef struct {
    uint64_t here, sender, shared; // the NaN in each buffer, and those at the same place in both
    int64_t first_here;            // a position
    bool same_bits;
} NanComparison;

// The `data` of `sender` may be NULL. A replay sets all the bits of an output before the call, so a
// place that is still like that in `here` was not written, and counts in neither buffer.
NanComparison compare_nan(const NumberLayout *layout, Slice here, Slice sender);
