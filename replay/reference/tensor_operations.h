// Lowers the legacy calls that work on whole tensors.
#pragma once

#include "replay/reference/builder.h"

void lower_set_tensor(Builder *builder);
void lower_scale_tensor(Builder *builder);
void lower_add_tensor(Builder *builder);
// Also for filters.
void lower_transform_tensor(Builder *builder);
void lower_op_tensor(Builder *builder);
void lower_reduce_tensor(Builder *builder);
void lower_backward_bias(Builder *builder);
// For both directions.
void lower_dropout(Builder *builder);
