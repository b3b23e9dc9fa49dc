// Turns the paths that a user gave into a job's logs and recordings.
#pragma once

#include "model/job/job_state.h"

// The first step of job_read: sets the job's `files` and `recordings`.
bool job_list_files(Job *job, const char *const *paths, size_t path_count, Error *error);
