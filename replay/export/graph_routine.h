// The statements that make a call of the graph API, and the function that builds its plan.
#pragma once

#include "replay/export/routine.h"

// The first is for the calls that run an execution plan, the second for cudnnBackendFinalize.
extern const RoutineKind graph_routine, finalize_routine;
