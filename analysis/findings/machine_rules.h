// Rules about the machine, the libraries and the CUDA context in which a call failed.
#pragma once

#include "analysis/findings/inquiry.h"

Check check_earlier_cuda_error, check_worked_before, check_out_of_memory, check_library_load,
    check_runtime_compiler, check_unsupported_gpu, check_no_engine, check_version_mismatch;
