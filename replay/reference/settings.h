// Reads the settings that a legacy call passes to cuDNN. They come from the recipe, so they are
// also right for a call that the replay derived or translated.
//
// A path is the name of an argument, or "descriptor.name" for an argument of a descriptor's setter.
#pragma once

#include "replay/reference/builder.h"

// NULL if the call has no such setting, or passes a null pointer.
const Value *setting_at(const Builder *builder, const char *path);
int64_t setting_integer(const Builder *builder, const char *path, int64_t otherwise);
// A number that is passed by value or by pointer. Fails if there is none.
double setting_real(Builder *builder, const char *path);
// An item of an array. Fails if there is no such item.
int64_t setting_item(Builder *builder, const char *path, int64_t index);

// Makes later steps compute in double for a tensor of doubles, and else in float.
void compute_as_for(Builder *builder, RefTensor tensor);
// A constant that cuDNN may round to the compute type.
RefId build_parameter(Builder *builder, double value);
// What the buffer holds before the call, as for argument_tensor.
RefId build_argument(Builder *builder, const char *names);
// The buffer has to hold alpha * value + beta * its earlier contents. These two are paths.
void build_blended_output(Builder *builder, const char *names, RefId value, const char *alpha,
                          const char *beta);
// `value`, with a bound that also admits `other`. It is for what cuDNN may do in either way.
RefId build_either(Builder *builder, RefId value, RefId other);
// Host integers, along the axis.
RefId build_list(Builder *builder, const int32_t *items, int64_t count, int axis);
// 0 where the two agree within their bounds, and undefined elsewhere.
RefId build_agreement(Builder *builder, RefId one, RefId other);
