// The calls that a file's messages or its frontend log describe. Whether they count depends on what
// cuDNN itself has logged, in that file or in any other of the job.
#pragma once

#include "model/job/job_state.h"
#include "model/sources/described_call.h"

typedef struct {
    const char *file;
    DescribedCalls calls;
    uint64_t last_number; // of the file's records
    // The executions in the frontend's log that do not say which graph they ran.
    uint64_t unattributed, first_unattributed_line;
    bool has_records;
} DescribedFile;

typedef struct {
    bool has_arguments, has_failed_computation;
} LoggedByCudnn;

// Drops the calls that cuDNN's own log shows already.
void described_file_choose_calls(DescribedFile *described, LoggedByCudnn logged, Job *job);
