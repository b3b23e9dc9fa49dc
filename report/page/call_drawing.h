// A drawing of what one call computes.
#pragma once

#include "model/computation/computation.h"
#include "report/formats/html.h"

// Draws the operations and tensors of the call's graph, or else the call between the buffers that
// it reads and writes. Writes nothing for a call that has neither.
void call_drawing_write(Html *html, const Computation *computation);
