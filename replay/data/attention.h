// Hard scores and masks for attention.
#pragma once

#include "replay/data/request.h"

// The buffer of one of the attention's tensors; or NULL if it has none with four dimensions.
const DataInput *attention_input(const DataRequest *request, AttentionTensor role);
// Whether the tensor is K or V, and its last axis is that of the keys.
bool attention_is_transposed(const CallValues *values, AttentionTensor role);

void choose_attention_data(DataRequest *request);
