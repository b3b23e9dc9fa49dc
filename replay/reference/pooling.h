// Lowers the legacy calls that slide a window: pooling and local response normalisation.
#pragma once

#include "replay/reference/builder.h"

void lower_pooling_forward(Builder *builder);
void lower_pooling_backward(Builder *builder);
// Makes the y of a backward call an output, computed from its x.
void restore_pooling_result(Builder *builder);

void lower_lrn_forward(Builder *builder);
void lower_lrn_backward(Builder *builder);
void restore_lrn_result(Builder *builder);
