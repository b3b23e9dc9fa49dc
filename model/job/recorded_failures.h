// The failures that only `record --light` can see: a CUDA fault that surfaced after the call had
// returned success, and a call that never returned.
#pragma once

#include "model/job/failures.h"

// Call this after failures_add, for every call that has recorded facts.
void recorded_failures_add(Failures *failures, const Call *call, Catalog *catalog,
                           const Recorded *recorded);
