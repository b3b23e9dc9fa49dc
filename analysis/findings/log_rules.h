// Rules about a log as a whole.
#pragma once

#include "analysis/findings/inquiry.h"

Check check_overlapping_buffers, check_misaligned_batch_norm, check_last_search,
    check_half_compute_type, check_mixed_versions, check_no_arguments, check_nondeterministic,
    check_half_without_tensor_cores, check_changing_shapes, check_piling_up, check_planning_time;
