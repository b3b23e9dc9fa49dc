// Runs a program with cuDNN's logging on, and keeps its logs in a folder.
#pragma once

#include "record/attachment.h"
#include "record/driver.h"
#include "record/follower.h"
#include "record/program.h"

// Set the options, and zero the rest.
typedef struct {
    RecordOptions options;

    Follower follower;
    Program program;
    Driver driver;
    size_t staying_files;
    int notes_error; // the errno of the last try to write recording.json, or 0

    bool made_folder;
    Attachment attachment;
} Recorder;

// Creates the folder and reserves it for this recording.
bool recorder_prepare(Recorder *recorder, Error *error);
// Returns when the program has ended: 0, or the status to exit with if it could not be started.
int recorder_run(Recorder *recorder, Error *error);
void recorder_free(Recorder *recorder);
