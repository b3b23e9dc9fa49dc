// Turns a call into the reference program that says what it has to compute.
//
// The planner does not depend on this layer. A replay that checks results has the planner call
// reference_of_call for each new recipe, while the call's Computation still exists, and keeps the
// result beside the recipe. Other commands never call it, and pay nothing. A program takes about
// 350 bytes a step: 2 KiB for a convolution, and 10 to 30 KiB for attention.
#pragma once

#include "replay/reference/builder.h"

// The program refers to the recipe's buffers by index, and lives in the arena. If the call has no
// reference, this gives NULL and the reason.
const Reference *reference_of_call(const Computation *computation, const Recipe *recipe,
                                   Arena *arena, Error *error);

// Adds the call's steps and outputs to a builder, for a caller that goes on to build another
// program from them. Such a caller empties builder->outputs, finds values with graph_value_of in
// graph.h, and adds outputs of its own. builder_finish drops the steps that those do not need.
void lower_into_builder(Builder *builder);

// False if no call of the function has a reference.
bool function_has_reference(const ApiFunction *function);
