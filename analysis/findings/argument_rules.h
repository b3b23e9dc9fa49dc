// Rules about the arguments of the call that failed.
#pragma once

#include "analysis/findings/inquiry.h"

Check check_shape_mismatch, check_misaligned_pointer, check_null_pointer, check_workspace_too_small,
    check_unsupported_algorithm, check_half_compute_refused;
