// The statements of an exported program's main(). They are the actions of
// replay/actions/step_actions.h, printed as C.
#pragma once

#include "replay/export/routine.h"

// A logged call is written as "function(NUMBER" + rest + ");". Other statements have only `rest`.
typedef struct {
    const char *function, *rest;
    uint32_t index;
} Statement;

// Zeroed but for the first two members of `definitions`, it is empty.
typedef struct {
    Definitions definitions;
    VECTOR(Statement *) statements; // the distinct ones
    VECTOR(uint32_t) sequence;      // of their indexes
    VECTOR(uint64_t) offsets;       // of the step that each in the sequence is for
    uint64_t left_out, skipped;
    Step first_failure;  // of those that it makes; without a recipe if there is none
    size_t most_buffers; // of any call
    Scheduler scheduler;

    Map routine_by_key, statement_by_text;
    Map made_handles; // the slots that hold a handle at this point of the program
    Placements placements;
    Actions actions;
} Script;

// Goes through the plan, which may then have `failed`. Set-up calls and queries that cannot have
// failed are left out, unless `all_calls` is set or there are no others.
void script_compose(Script *script, bool all_calls);
void script_free(Script *script);
