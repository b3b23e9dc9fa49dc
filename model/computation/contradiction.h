// Most graphs are logged twice, as a text tree and as JSON, and a Computation follows the JSON.
// cuDNN writes the same in both, so a contradiction means that the log was edited or damaged.
#pragma once

#include "model/computation/call_values.h"

// The first field in which the two differ, such as "dimA of Q is [2,8] in the text record". NULL if
// they agree, or if the graph is logged only once. This reads the tree again, which takes time.
const char *contradiction_of(const Call *call, const CallValues *values, Arena *arena);
