// Lowers the operation graph of a graph API call.
#pragma once

#include "replay/reference/builder.h"

// Adds the steps of all operations, and an output for each tensor that the graph writes.
void lower_graph(Builder *builder);
// The value of the graph's tensor, which may be virtual. The steps that compute it are added if
// they are not there yet, so this also works without lower_graph.
RefId graph_value_of(Builder *builder, int64_t uid);
// Where a tensor that is not virtual lies in its buffer, for build_input or build_output.
RefTensor graph_tensor_of(Builder *builder, int64_t uid);
// False if no graph with this operation has a reference.
bool operation_has_reference(const ApiOperation *operation);
