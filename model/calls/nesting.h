// cuDNN logs its own calls to public functions just as it logs the application's. These rules
// tell them apart.
#pragma once

#include "model/calls/call.h"

// Whether the library made the call in `record` while it was inside `outer`.
bool nesting_claims(const Call *outer, const Function *function, const Record *record);
