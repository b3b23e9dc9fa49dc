// Works out which pairs of a query and a key the masks of an attention graph keep.
#pragma once

#include "model/patterns/attention_match.h"

// Notes a mask that keeps the scores where `condition` has the value `kept`.
void masks_add_condition(AttentionMatch *match, Wire *condition, bool kept);
// Notes a diagonal band mask operation.
void masks_add_band(AttentionMatch *match, const GraphNode *node);
// Whether the tensor holds the key's index minus the query's, which ALiBi multiplies by its slopes.
Answer masks_is_distance(const AttentionMatch *match, Wire *wire);
// Sets `causal`, the window and the rest from all that was noted.
void masks_conclude(AttentionMatch *match);
