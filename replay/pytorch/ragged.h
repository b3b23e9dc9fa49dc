// Attention on ragged tensors, which PyTorch takes as rows, heads and columns.
#pragma once

#include "replay/pytorch/inputs.h"

// The sequence lengths that a replay would use. Refuses the call if PyTorch cannot pass them on.
bool ragged_lengths(Translator *translator, AttentionTensor role, Integers *lengths);
// Changes the input's shape from batch, heads, rows and columns to the rows of all sequences, heads
// and columns. Refuses the call unless the offsets put each sequence right after the one before.
bool ragged_view(Translator *translator, const GraphTensor *tensor, Integers lengths,
                 TorchInput *input);
// Writes SIDE_lengths and SIDE_starts, where `side` is "q" or "k".
void ragged_write_lengths(Translator *translator, const char *side, Integers lengths);
// Writes `expected`, a sequence at a time. `options` are those of scaled_dot_product_attention.
void ragged_write_reference(Translator *translator, const char *options);
