// The forward program of a norm's backward operation in a graph.
#pragma once

#include "replay/reference/node.h"

// Adds the mean and the inverse standard deviation of x as outputs, if the operation reads them.
void forward_norm(Node node);
