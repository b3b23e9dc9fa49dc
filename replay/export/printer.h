// Prints the actions of replay/actions/call_actions.h as C.
#pragma once

#include "replay/export/routine.h"

// Whether the call's routine takes the parameter `shift`.
bool routine_takes_shifts(const Recipe *recipe);
// Adds the routine to the definitions. `routine` is zeroed but for its first four members.
void print_routine(const Routine *routine);
