// Pooling in a graph.
#pragma once

#include "replay/reference/node.h"

void lower_resample(Node node);
void lower_resample_backward(Node node);
// If the operation is a backward max pooling that reads y, this makes y an output, computed from x.
void restore_resample_result(Node node);
