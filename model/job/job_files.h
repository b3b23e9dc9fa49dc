// Turns the paths that a user gave into a job's logs and recordings.
#pragma once

#include "model/job/job_state.h"

// The first step of job_read: sets the job's `listing`, `files` and `recordings`.
bool job_list_files(Job *job, const char *const *paths, size_t path_count, Error *error);

// Opens the file `name` that lies beside `log`, in its folder or in its archive. `log` is one of
// the job's files, or the path of one of its recordings. Returns NULL, with a message, if there is
// no such file. Close the stream before the job is freed. A forked child may call this too.
Stream *job_open_beside(Job *job, const char *log, const char *name, Error *error);
