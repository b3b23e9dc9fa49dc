// Pooling in a graph.
#pragma once

#include "replay/reference/node.h"

void lower_resample(Node node);
void lower_resample_backward(Node node);
