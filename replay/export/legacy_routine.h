// The statements that make a call of the legacy API, as replay/cudnn/invoke.c makes it.
#pragma once

#include "replay/export/routine.h"

extern const RoutineKind legacy_routine;
