// Copies of the files of saved values that a reduced log or an exported program needs beside it.
#pragma once

#include "replay/saved/saved_files.h"

// Zeroed but for its first two members, it has made no copy.
typedef struct {
    const Job *job;
    const char *beside; // the path of the log or the program
    SavedFileList made; // the copies that did not exist before
} SavedCopies;

// Makes sure that these files are there, and removes earlier copies that are not among them. It
// fails rather than write over another file of the same name.
bool saved_copies_update(SavedCopies *copies, const SavedFileList *files, Error *error);
void saved_copies_free(SavedCopies *copies);
