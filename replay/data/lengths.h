// The lengths of attention's sequences, with the ragged offsets and page tables that go with them.
#pragma once

#include "replay/data/request.h"

// This also gives DATA_MILD shorter sequences, if the graph states a limit on their total length.
void choose_attention_lengths(DataRequest *request);
