// What the rules make of the faults and the free memory that `record --light` saw.
#pragma once

#include "analysis/findings/inquiry.h"

Check check_kernel_fault, check_fault_of_other_kernel;

// Whether the job's first failure is a CUDA fault that came while a call of cuDNN was running.
bool first_fault_is_in_cudnn(const Inquiry *inquiry);

// These two are for a subject whose failure has the free memory.
// Adds a sentence with the free memory and the call's workspace.
bool say_free_memory(const Inquiry *inquiry);
// `fits_status` says that cuDNN is known to report a lack of memory in the subject's way.
bool check_free_memory(const Inquiry *inquiry, bool fits_status);
