// Reads what an attention graph does to its scores, and then to its probabilities.
#pragma once

#include "model/patterns/attention_match.h"

// Reads the operations from `first` to `last`: the scale, a bias, masks, ALiBi and soft-capping. If
// `subtracts_stats`, one of them has to subtract the forward pass's statistics. The tensors that
// are computed from `first` must bear `mark`. False if the operations do not lead from one to the
// other.
bool scores_read(AttentionMatch *match, Wire *first, Wire *last, unsigned mark,
                 bool subtracts_stats);

// Reads dropout and FP8 scaling, going back from the operand of a product. Returns the tensor that
// they start from, which the caller has to check, or NULL.
Wire *probabilities_read(AttentionMatch *match, Wire *operand, unsigned mark);
