// Lowers the single attention operations, and the softmax, masks and dropout that they use.
#pragma once

#include "replay/reference/node.h"

void lower_attention_forward(Node node);
void lower_attention_backward(Node node);
void lower_softmax(Node node);
void lower_band_mask(Node node);
void lower_random(Node node);

// The scaled and masked scores of a forward or backward attention operation. They are minus
// infinity where a query does not see a key.
RefId attention_scores(Node node);

typedef struct {
    RefId probabilities, largest, sum, log_sum; // log_sum includes `largest`
} Softmax;

// Along the last axis. `sink` may be 0; it is one more score in each row, without a probability.
Softmax build_softmax(Builder *builder, RefId scores, RefId sink);
