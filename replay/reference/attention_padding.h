// What a graph of attention leaves undefined in padded sequences.
#pragma once

#include "replay/reference/builder.h"

// cuDNN skips a query that lies past the end of its sequence, or whose sequence has no keys. So
// this makes the softmax statistics of such a row undefined in the builder's outputs.
void leave_padded_rows_undefined(Builder *builder);
