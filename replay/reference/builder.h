// Puts a reference program together, one value at a time.
//
// No function here needs its result checked. The first failure is remembered, later calls do
// nothing and give 0, and builder_finish reports it. Shapes are checked, because a log is
// untrusted.
#pragma once

#include "base/map.h"
#include "kernels/reference/program.h"
#include "model/computation/computation.h"
#include "replay/plan/recipe.h"

enum { MOST_REFERENCE_VALUES = 65536 };

// Start with a Builder that is zeroed but for its first two members.
typedef struct {
    const Recipe *recipe;     // whose buffers the program refers to
    const CallValues *values; // of the call; a legacy call's are in values->arguments
    // The type in which cuDNN computes the steps that are added next. REF_EXACT adds no error.
    RefType compute_type;
    bool may_transform, is_unfused; // see RefProgram

    VECTOR(RefTensor) tensors;
    VECTOR(RefValue) steps;
    VECTOR(RefOutput) outputs;
    VECTOR(const char *) unchecked;
    Map by_uid, lowered_nodes; // of a graph
    Arena scratch;
    bool failed;
    Error error;
} Builder;

// A program, with what a report has to say about it.
typedef struct {
    RefProgram program;
    // Sentences on what the program does not check, such as "dropout's mask is not known".
    const char *const *unchecked;
    size_t unchecked_count;
} Reference;

// Copies what the outputs need into the arena, and frees the builder. After a failure it gives NULL
// and the reason.
const Reference *builder_finish(Builder *builder, Arena *arena, Error *error);

// Says why the call has no reference. Gives 0.
RefId builder_fail(Builder *builder, const char *format, ...) __attribute__((format(printf, 2, 3)));
// `sentence` has to outlive the program.
void builder_note_unchecked(Builder *builder, const char *sentence);

// The type of a cudnnDataType_t's numbers. Fails for a type that has no reference.
RefType builder_type(Builder *builder, int64_t data_type);
// Fails for a rank above REF_RANK, a size below 1 or more than 2^48 elements.
RefShape builder_shape(Builder *builder, Integers dims);
// SHAPE(n, c, 1, 1)
#define SHAPE(...)                                                                                 \
    shape_of_dims((const int64_t[]){__VA_ARGS__},                                                  \
                  (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))
RefShape shape_of_dims(const int64_t *dims, int rank);
int64_t shape_elements(RefShape shape);
bool shapes_equal(RefShape one, RefShape other);
RefShape shape_of(const Builder *builder, RefId value);

// Adds any step. The caller has to make sure that the operation stays inside its inputs. A tensor
// that is ragged or has lanes is copied when it is read, so an operation may use plain strides.
RefId build_step(Builder *builder, RefValue value);

// How a tensor lies in the recipe's buffer `buffer`. Fails if the buffer is null or too small.
RefTensor builder_tensor(Builder *builder, int buffer, const Tensor *tensor);
// Gives the tensor's index in the program.
int builder_add_tensor(Builder *builder, RefTensor tensor);
// What the tensor holds before the call.
RefId build_input(Builder *builder, RefTensor tensor);
// The tensor has to hold the value after the call. The rounding to its type is allowed for.
void build_output(Builder *builder, RefTensor tensor, RefId value);

// An exact number, which is broadcast to any shape. NaN makes an element undefined.
RefId build_constant(Builder *builder, double value);
// A number of which only the range is known, because it comes from cuDNN's random generator.
RefId build_random(Builder *builder, double lowest, double highest);
