// --shapes: the smallest sizes with which one call still fails.
#pragma once

#include "replay/search/reduction.h"

// `target` is the call's index in the excerpt. The log that is kept is cuDNN's own of the smaller
// call, so that no record claims what never ran.
void shrink_shapes(Reduction *reduction, size_t target);
