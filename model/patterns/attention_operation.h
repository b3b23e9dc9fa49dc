// Reads attention that is given as a single SDPA operation.
#pragma once

#include "model/patterns/attention_match.h"

// False if the operation lacks Q, K or V.
bool attention_match_operation(AttentionMatch *match, const GraphNode *node);
