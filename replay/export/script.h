// The statements of an exported program's main(), and the routines that they call.
#pragma once

#include "replay/export/routine.h"

enum { BUILT_IN_STREAMS = 3 };

// "function(NUMBER" + rest
typedef struct {
    const char *function, *rest;
    uint32_t index;
} Statement;

// Zeroed but for `plan` and the options in `definitions`, it is empty.
typedef struct {
    Plan *plan;
    Definitions definitions;
    Text routines;
    VECTOR(Statement *) statements; // the distinct ones
    VECTOR(uint32_t) sequence;      // of their indexes
    VECTOR(uint64_t) offsets;       // of the step that each in the sequence is for
    uint64_t left_out, skipped;
    Step first_failure; // of those that it makes; without a recipe if there is none
    Map handles, streams;
    VECTOR(bool) slots; // whether each is taken

    Map routine_by_key, statement_by_text, states;
    Placements placements;
    Code names;
} Script;

// Goes through the plan, which may then have `failed`.
void script_compose(Script *script);
void script_free(Script *script);
