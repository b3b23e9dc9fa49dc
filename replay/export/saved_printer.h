// Prints the actions that give a call the sender's values and look at its results.
#pragma once

#include "replay/export/routine.h"

void print_saved_load(Routine *routine, const Action *action);
void print_saved_comparison(Routine *routine);
