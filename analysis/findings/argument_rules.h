// Rules about the arguments of the call that failed.
#pragma once

#include "analysis/findings/inquiry.h"

#define MISALIGNED_BATCH_NORM                                                                      \
    "Batch norm in half and NHWC accepts that, and its kernel can then fault "                     \
    "(https://github.com/pytorch/pytorch/issues/195186)."

Check check_shape_mismatch, check_misaligned_pointer, check_null_pointer, check_workspace_too_small,
    check_unsupported_algorithm, check_half_compute_refused;
