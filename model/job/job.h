// One run of a program: its log files, read once from start to end.
#pragma once

#include "model/job/job_files.h"
#include "model/job/job_state.h"
#include "model/job/selection.h"

// Reads files, folders of files, or "-". False if one cannot be read or none is a cuDNN log.
bool job_read(Job *job, const char *const *paths, size_t path_count, Selection *selection,
              JobVisitor visitor, Error *error);
// Reads a log that is in memory, under the name `file`, which has to outlive the job.
void job_read_bytes(Job *job, const char *file, Slice bytes, JobVisitor visitor);
