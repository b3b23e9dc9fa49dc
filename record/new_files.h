// Renames each log as soon as it is created. cuDNN names its file by the process id and the second,
// and truncates it. So processes in separate PID namespaces would overwrite each other's logs, and
// so would a process that runs another program. A thread of its own does this, in order to be
// quick.
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "record/library/settings.h"

// The name that cuDNN is given, and the prefix of a renamed file, which the process id follows.
#define NEW_FILE_PATTERN NEW_FILE_PREFIX "%i-%s.log"
#define RENAMED_PREFIX "found-"

typedef struct {
    const char *folder;
    int renamed; // readable when a file has been renamed
    int created, stop;
    pthread_t thread;
    bool is_running;
    size_t count;
} NewFiles;

void new_files_open(NewFiles *files, const char *folder);
// The caller must not fork after this.
void new_files_start(NewFiles *files);
// Stops the thread, and renames what is left.
void new_files_finish(NewFiles *files);
void new_files_close(NewFiles *files);
