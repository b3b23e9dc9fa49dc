// The user's program: started with logging on, and given the signals that the recorder is sent.
#pragma once

#include <signal.h>

#include "base/error.h"

// As env exits.
enum { RECORDER_FAILED = 125, PROGRAM_NOT_RUNNABLE = 126, PROGRAM_NOT_FOUND = 127 };

typedef struct {
    pid_t id;
    int signals; // readable when one has come
    bool ended;
    int status; // as waitpid gives it
    sigset_t mask_before;
    struct sigaction child_action_before;
} Program;

// From here on no signal but a stop or SIGKILL disturbs this process.
bool program_hold_signals(Program *program, Error *error);
// Gives 0, or the status to exit with. `words` ends with NULL.
int program_start(Program *program, char *const *words, const char *log_destination, Error *error);
// Passes on the signals that have come, and sets `ended`.
void program_attend(Program *program);
// Ends this process by the signal that ended the program, or else gives its exit status.
int program_imitate_end(const Program *program);

// The limit on a file's size that the program is under, or 0.
unsigned long long program_file_size_limit(void);
