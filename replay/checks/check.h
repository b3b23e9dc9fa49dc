// --check: whether a call's results are right, and what it did to the memory round its buffers.
#pragma once

#include "replay/checks/launch.h"
#include "replay/checks/outputs.h"

// Call checker_snapshot before the call, and this after it has succeeded. It may make the call
// again.
CheckResult check_call(Checker *checker, const PlacedBuffers *buffers, Launch launch,
                       const CheckRules *rules);
