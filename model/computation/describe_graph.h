// Describes a call that executes an operation graph.
#pragma once

#include "model/computation/description.h"

// `convolution` is the graph's first, or NULL.
Problem describe_graph(const CallValues *values, const Convolution *convolution, Arena *arena);
