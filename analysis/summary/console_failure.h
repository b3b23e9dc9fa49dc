// An error on the console is a suspected failure of the calls before it, where the log itself shows
// no failure.
#pragma once

#include "analysis/summary/console.h"
#include "model/job/job_state.h"

// The computing calls that an error may be about. Zeroed, it is empty.
typedef struct {
    Call last;         // of the file that is being read
    Call latest;       // of the files before that one
    Call before_error; // the last above the first status or fault, once a later one has come
} ConsoleSuspects;

// For each call for which call_computes holds.
void console_suspects_add(ConsoleSuspects *suspects, const Console *console, const Call *call);
void console_suspects_free(ConsoleSuspects *suspects);

// Adds the console's errors to the job's failures, if it has none.
void console_add_failures(const Console *console, const ConsoleSuspects *suspects, Job *job);
