// Lowers the graph API's reductions.
#pragma once

#include "replay/reference/node.h"

void lower_reduction(Node node);

// Reduces x to the shape with a cudnnReduceTensorOp_t.
RefId build_reduction(Builder *builder, int64_t mode, RefId x, RefShape shape);
// The sum of x, for an output of the type in which cuDNN may add up parts of it with atomics.
RefId build_atomic_sum(Builder *builder, RefId x, RefShape shape, RefType output);
