// Chooses the hard data for a call by what the call computes.
#pragma once

#include "replay/data/request.h"

// Sets `request->chosen`. A set suits the call if it has a replacement there, and of two
// replacements for one buffer the earlier in the list counts.
void data_choose(DataRequest *request);
