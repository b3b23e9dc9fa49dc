// A result that goes to stdout, or to a file that appears only when it is whole.
#pragma once

#include <limits.h>
#include <stdio.h>

#include "model/job/job.h"

typedef struct {
    FILE *file;
    const char *path; // NULL for stdout
    Text partial;     // the file's name until then; empty for a device or a pipe
    char resolved[PATH_MAX];
} Output;

bool output_open(Output *output, const char *path, Error *error);
// Fails, and leaves nothing, if a write failed or the file is one that the job read.
bool output_keep(Output *output, const Job *job, Error *error);
void output_discard(Output *output);

// For a result that takes long: whether it could be written and kept. Leaves nothing.
bool output_is_possible(const Job *job, const char *path, Error *error);
// Whether the path is, or would become, a plain file.
bool output_is_a_file(const char *path);
bool output_is_input(const Job *job, const char *path);
