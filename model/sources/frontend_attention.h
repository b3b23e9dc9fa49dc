// cudnn-frontend states an attention's masks and dropout as settings of one node.
#pragma once

#include "model/computation/call_values.h"
#include "model/graph/logged_json.h"

// Sets the attention and the tensor names of a graph whose only attention is that node. `bias` may
// be NULL.
void frontend_attention_read(const LoggedJson *node, const GraphTensor *bias, CallValues *values,
                             Arena *arena);
