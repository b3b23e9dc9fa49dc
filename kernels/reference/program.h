// A reference program says what a call has to compute. It is plain data that refers to its own
// parts by index, so it can be printed as C initialisers. See docs/checks.md.
//
// The files of this folder use nothing but the C library and kernels/generator.h. To paste them
// into one source file, leave out the lines that start with `#pragma once` or `#include "`, and put
// each file after those that it includes.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernels/reference/operation_list.h"

enum { REF_RANK = 8, REF_INPUTS = 6, REF_INTEGERS = 24, REF_REALS = 6 };

typedef enum {
    REF_EXACT, // nothing is rounded; in memory, this is a RefNumber
    REF_DOUBLE,
    REF_FLOAT,
    REF_TF32,    // only a precision: no buffer has this type
    REF_FP8_SUM, // likewise: the short accumulator in which Tensor Cores add up FP8 products
    REF_HALF,
    REF_BFLOAT16,
    REF_E4M3,
    REF_E5M2,
    REF_E2M1,
    REF_E8M0,
    REF_INT64, // this and all later types are integers
    REF_INT32,
    REF_UINT32,
    REF_INT8,
    REF_UINT8,
    REF_INT4,
    REF_UINT4,
    REF_BIT,
} RefType;

typedef enum {
    REF_NOTHING,  // value 0 of every program, which stands for an absent input
    REF_BUFFER,   // what the tensor integers[0] holds before the call
    REF_CONSTANT, // reals[0] everywhere, with the error bound reals[1]
#define REF_ENUMERATOR(NAME, name) REF_##NAME,
    REF_OPERATIONS(REF_ENUMERATOR)
#undef REF_ENUMERATOR
} RefOperation;

// Sizes along each axis. Those past `rank` are 1.
typedef struct {
    int rank;
    int64_t dims[REF_RANK];
} RefShape;

// Where the elements of a tensor lie in one of the call's buffers.
typedef struct {
    int buffer;
    RefType type;
    RefShape shape;
    int64_t strides[REF_RANK]; // in elements
    int64_t capacity;          // the elements that the buffer has room for
    // If `lanes` is above 1, index i of `lane_axis` lies at i / lanes * stride + i % lanes.
    int lanes, lane_axis;
    // If `ragged_unit` is above 0, index i of axis 0 starts at ragged_unit times element i of the
    // tensor `ragged_offsets`, and ends where the next index starts.
    int64_t ragged_unit;
    int ragged_offsets;
} RefTensor;

// The index of a value in its program.
typedef int RefId;

// A tensor of numbers, and the step that computes it from earlier values.
typedef struct {
    RefOperation operation;
    RefShape shape;
    // cuDNN may round the result to this type, so the error bound grows by that rounding.
    RefType type;
    RefId inputs[REF_INPUTS];
    // The operation's file says what these mean.
    int64_t integers[REF_INTEGERS];
    double reals[REF_REALS];
} RefValue;

// The call has to leave this value in this tensor. The value is broadcast to the tensor's shape.
typedef struct {
    RefId value;
    int tensor;
    bool may_drop;   // it is the result of a dropout, so any element may be 0 instead
    double fallback; // what ref_store writes where the value is undefined
} RefOutput;

typedef struct {
    const RefTensor *tensors;
    const RefValue *values;
    const RefOutput *outputs;
    int tensor_count, value_count, output_count;
    // Whether the engine may use Winograd or FFT transforms, whose errors are larger. It is true if
    // the engine is unknown.
    bool may_transform;
    bool is_unfused;      // the call is a graph of one operation
    bool keeps_sums_wide; // the engine stores no partial sum in its output's narrower type
} RefProgram;

// What the numerical notes of the engine that really ran say. An empty list counts as unknown,
// because cuDNN 9.19 gives one for an engine that computes a filter's gradient by a transform.
typedef struct {
    bool are_known, transforms, reduces_precision;
} RefNotes;

// The program for a call that ran with this engine. An engine may round the sums that it passes on
// to a fused operation, and no note tells of that.
static inline RefProgram ref_for_engine(RefProgram program, RefNotes notes, bool is_logged_engine) {
    program.may_transform =
        notes.are_known ? notes.transforms : program.may_transform || !is_logged_engine;
    program.keeps_sums_wide = notes.are_known && !notes.reduces_precision && program.is_unfused;
    return program;
}
