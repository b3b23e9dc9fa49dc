// Which dimensions of a call go together. A mismatch that the call was logged with is kept, since
// it may be the failure.
#pragma once

#include "replay/search/shapes.h"

// The shapes point into the values. False if the call has no size that can be changed.
bool shapes_read(const CallValues *values, Shapes *shapes, Error *error);
