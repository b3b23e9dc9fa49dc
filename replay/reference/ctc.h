// Lowers the CTC loss.
#pragma once

#include "replay/reference/builder.h"

void lower_ctc_loss(Builder *builder);
// For a call that takes probabilities: makes them an output, scaled so that they add up to 1.
void restore_ctc_probabilities(Builder *builder);
