// What a computing call computes (its problem) and how (its choice), whichever API asked for it.
#pragma once

#include "model/computation/choice.h"
#include "model/computation/problem.h"

typedef struct {
    Problem problem;
    Choice choice;
} Operation;

// Whether the two are the same problem with different choices, as the trials of autotuning are.
static inline bool operation_is_other_try(const Operation *one, const Operation *other) {
    return one->problem.key == other->problem.key && one->choice.key != other->choice.key;
}

// One line: "convolution_forward, half, NCHW, x 2x16x8x8, w ...; engine 47, Tensor Cores".
void operation_format(Text *text, const Operation *operation, bool with_knobs);
