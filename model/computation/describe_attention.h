// Describes attention in words, for a graph and for the legacy cudnnMultiHeadAttn calls.
#pragma once

#include "model/computation/description.h"

// "batch 3, 4 heads, 384 queries x 384 keys, head size 128, dropout 0.1"
void describe_attention(Description *description, const AttentionSettings *settings);
// False if the call has no attention descriptor.
bool describe_legacy_attention(Description *description, const CallValues *values);
