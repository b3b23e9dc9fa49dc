// Compares cuDNN's own log of a reissued call with the original, field by field.
#pragma once

#include "base/error.h"
#include "model/call.h"

// `relogged` is what cuDNN wrote while the call was made. Addresses count only as null or not, and
// handles, devices and times not at all. False, with the first difference, if they differ.
bool verify_relog(const Call *logged, Slice relogged, Error *difference);

// Compares two JSON records' operation graphs, and their engines if both have one.
bool verify_json(Slice logged, Slice relogged, Error *difference);
