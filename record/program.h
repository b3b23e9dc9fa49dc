// The user's program: started with logging on, and given the signals that the recorder is sent.
#pragma once

#include <signal.h>

#include "base/error.h"

// These exit statuses are the same as those of env(1).
enum { RECORDER_FAILED = 125, PROGRAM_NOT_RUNNABLE = 126, PROGRAM_NOT_FOUND = 127 };

typedef struct {
    pid_t id;
    int signals; // readable when one has come
    bool ended;
    int status; // as waitpid gives it
    sigset_t mask_before;
    struct sigaction child_action_before;
} Program;

// After this call, only SIGKILL and the signals that stop a process affect the recorder itself.
bool program_hold_signals(Program *program, Error *error);
// Returns 0 if the program started, or else the status with which to exit. `words` ends with NULL,
// and `variables` is as in an Attachment.
int program_start(Program *program, char *const *words, const char *const *variables, Error *error);
// Passes on the signals that have come, and sets `ended`.
void program_attend(Program *program);
// Ends this process by the signal that ended the program, or else gives its exit status.
int program_imitate_end(const Program *program);

// Returns the program's limit on the size of a file (ulimit -f), or 0 if it has none.
unsigned long long program_file_size_limit(void);
