// Reissues a call of the legacy API.
#pragma once

#include "replay/worker/submission.h"

extern const CallKind legacy_call;
