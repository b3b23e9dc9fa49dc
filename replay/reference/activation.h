// Lowers the legacy activation and softmax calls.
#pragma once

#include "replay/reference/builder.h"

// Applies the call's activationDesc.
RefId build_legacy_activation(Builder *builder, RefId x);
// Its derivative, for the input x and the output y. If the two do not belong together, the bound
// admits each answer that cuDNN may get from them.
RefId build_legacy_slope(Builder *builder, RefId x, RefId y);

void lower_activation_forward(Builder *builder);
void lower_activation_backward(Builder *builder);
void lower_softmax_forward(Builder *builder);
void lower_softmax_backward(Builder *builder);
// These make the y of a backward call an output that its forward call could have written.
void restore_activation_result(Builder *builder);
void restore_softmax_result(Builder *builder);
