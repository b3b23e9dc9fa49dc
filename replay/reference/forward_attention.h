// The forward program of attention's backward graph.
#pragma once

#include "replay/reference/builder.h"

// Adds O and the stats as outputs. They come from the backward graph's own scores, so they have its
// scale, bias and masks.
void forward_attention(Builder *builder);
