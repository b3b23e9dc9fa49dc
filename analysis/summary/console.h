// What the text between the records says about a failure.
#pragma once

#include "base/slice.h"

typedef enum {
    CLUE_FAULT,
    CLUE_MEMORY,
    CLUE_LOADER,
    CLUE_COMPILER,
    CLUE_GPU,
    CLUE_NO_ENGINE,
    CLUE_VERSIONS,
    CLUE_KINDS,
    NO_CLUE = CLUE_KINDS,
} ClueKind;

typedef struct {
    const char *file; // NULL if no line has given this clue
    uint64_t line;
    char text[320];
} Clue;

// Keeps the first line of each kind.
void console_add_line(Clue clues[CLUE_KINDS], const char *file, uint64_t line, Slice text);
