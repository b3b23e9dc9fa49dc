// Describes a recurrent network in one line.
#pragma once

#include "model/computation/description.h"

// Adds "GRU, 2 layers, bidirectional, input 32, hidden 48, batch 5, lengths 12/9/7/7/2, ...". Gives
// false, and adds nothing, if the call is not an RNN's or its descriptors cannot be read.
bool describe_rnn(Description *description, const CallValues *values);
