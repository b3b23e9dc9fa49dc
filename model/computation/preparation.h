// The operation that a set-up call prepares, where the call's own arguments say so.
#pragma once

#include "model/computation/computation.h"

// Whether the call is of a kind that may prepare an operation. Calls about handles, streams and
// versions do not, and neither do those that destroy a descriptor.
bool call_may_prepare(const Call *call);

// Adds the description of the graph or the convolution that such a call is about. Returns false,
// and adds nothing, if its arguments hold neither.
bool preparation_format(Text *text, const Call *call, const Computation *computation);
