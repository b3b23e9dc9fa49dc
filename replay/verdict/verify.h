// Compares cuDNN's own log of a reissued call with the original, field by field.
#pragma once

#include "base/error.h"
#include "model/calls/call.h"

// `relogged` is what cuDNN wrote while the call was made. Addresses count only as null or not, and
// handles, devices and times not at all. False, with the first difference, if they differ.
bool verify_relog(const Call *logged, Slice relogged, Error *difference);

// The same for the graph of a logged execution, where `relogged` only finalizes that graph. That is
// as far as cuDNN gets without a GPU.
bool verify_graph(const Call *logged, Slice relogged, Error *difference);
