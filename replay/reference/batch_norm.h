// Lowers the legacy batch normalisation calls, and the Normalization calls that mirror them.
#pragma once

#include "replay/reference/builder.h"

void lower_batch_norm_inference(Builder *builder);
void lower_batch_norm_forward(Builder *builder);
void lower_batch_norm_backward(Builder *builder);
