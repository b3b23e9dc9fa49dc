// Recognises attention that is composed of matmuls and pointwise operations.
#pragma once

#include "model/patterns/attention_match.h"

// False unless every product of the graph is a part of one attention, forward or backward.
bool attention_match_composed(AttentionMatch *match);
