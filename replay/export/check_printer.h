// Prints the actions that poison a call's memory, store its forward results and check it.
#pragma once

#include "replay/export/routine.h"

void print_poison(Routine *routine);
void print_gap_poison(Routine *routine);
void print_forward_results(Routine *routine, const Action *action);
// `check` is the ACTION_CHECK that the snapshot is for.
void print_snapshot(Routine *routine, const Action *check);
void print_check(Routine *routine, const Action *action);
