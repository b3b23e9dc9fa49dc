// What the text between the records says about a failure.
#pragma once

#include "model/calls/call.h"

typedef enum {
    CLUE_FAULT,
    CLUE_MEMORY,
    CLUE_COMPILER,
    CLUE_LOADER,
    CLUE_GPU,
    CLUE_NO_ENGINE,
    CLUE_VERSIONS, // this and those above it are causes
    CLUE_NO_HANDLE,
    CLUE_ATTENTION,
    CLUE_RNN,
    CLUE_INFERENCE,
    CLUE_FRONTEND,
    CLUE_LAUNCH,
    CLUE_TOO_LARGE,
    CLUE_ENGINES_DISAGREE,
    CLUE_HARMLESS,
    CLUE_KINDS,
    NO_CLUE = CLUE_KINDS,
} ClueKind;

typedef struct {
    const char *file; // NULL if no line has given this clue
    uint64_t line;
    char text[320];
} Clue;

// A line that reports an error.
typedef struct {
    Clue clue;
    char status[STATUS_NAME_SIZE]; // cuDNN's, the name of a CUDA fault, or STATUS_UNKNOWN
    char time[TIME_SIZE];          // of the last record above it in its file, or empty
} ConsoleError;

enum { MOST_CONSOLE_STATUSES = 8 };

// Zeroed, it is empty.
typedef struct {
    Clue clues[CLUE_KINDS];                       // the first line of each kind
    ConsoleError statuses[MOST_CONSOLE_STATUSES]; // the first line with each status
    size_t status_count;
    ConsoleError fault;          // the first
    ConsoleError last_error;     // the last of those that name neither a status nor a fault
    ConsoleError frontend_error; // the first in the frontend's log since its last execution
    // The first error of a run with cuDNN switched off, and the line that switched it off.
    Clue unrelated, switched_off;
    Clue latest_switch;    // its file is NULL while cuDNN is on
    Clue wrapped;          // the line before, if it ends in the middle of a status
    const char *last_file; // that had any of these lines
    const char *time;      // as in a ConsoleError, for the line that is being added; or NULL
    bool has_text, mentions_cudnn, has_frontend_log;
} Console;

void console_add_line(Console *console, const char *file, uint64_t line, Slice text);
// Reads a last line that console_add_line has held back.
void console_end_file(Console *console);
// Tells the console that cuDNN has logged a call there, so it is not switched off.
void console_note_call(Console *console, const CallPlace *place);

// For a job that shows no failure: the refusals in the frontend's log were then only probes.
void console_forget_probes(Console *console);

// Whether the error is known to have come before the other.
bool console_error_precedes(const ConsoleError *error, const ConsoleError *other);

// Whether a line names something that makes calls fail.
bool console_names_a_cause(const Console *console);
// Whether the text says something about cuDNN that a summary can explain.
static inline bool console_is_telling(const Console *console) {
    return console->last_file != NULL && console->mentions_cudnn;
}
