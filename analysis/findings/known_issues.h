// The rule about bugs that have been reported in public.
#pragma once

#include "analysis/findings/inquiry.h"

// The first is about a call that failed as the bug makes it fail. The second is about any call.
Check check_known_failure, check_known_risk;
