// Reads one file of a job: its records into calls, and what else it holds.
#pragma once

#include "model/job/described_file.h"
#include "model/job/selection.h"
#include "parser/input/source.h"

typedef struct {
    Job *job;
    Selection *selection; // NULL for everything
    JobVisitor visitor;
    const InputFile *on_disk; // where the bytes come from, for the progress; or NULL
    bool is_small;            // too small to be worth a second thread
    bool stopped, has_failed_computation;
    bool ended_early; // the last file could not be read to its end, which is noted as damage
    bool is_text;     // the last file was read line by line
    VECTOR(DescribedFile) described;
    const char *refusal;   // why the last file cannot be read to its end; or NULL
    const char *what_else; // what the last file is if it held no call; or NULL
} Reading;

// Closes the source. False if the file held no call.
bool reading_run(Reading *reading, const char *file, Source *source);
// Call this after the last file. It adds the calls that messages and the frontend's log describe.
void reading_finish(Reading *reading);
