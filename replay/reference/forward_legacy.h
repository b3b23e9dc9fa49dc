// The forward results that a legacy call reads, such as the y of a backward pooling. A call with
// a reserve space is not among them, because it gets its y from a real forward call.
#pragma once

#include "replay/reference/builder.h"

// Adds an output for each such input of the call, computed from its other inputs.
void forward_legacy(Builder *builder);
