// Recognises the softmax of attention's forward pass.
#pragma once

#include "model/patterns/attention_match.h"

// If `probabilities` is a softmax along the last dimension, this names the softmax's tensors and
// returns its input. Otherwise it returns NULL. `probabilities` may be NULL.
Wire *softmax_read(AttentionMatch *match, Wire *probabilities);
