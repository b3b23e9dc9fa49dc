// What each device tensor of a graph is used for, and so what it has to hold.
#pragma once

#include "replay/plan/recipe.h"

// Sets the buffer's `role` and `fill`.
void graph_contents_choose(const Graph *graph, const GraphTensor *tensor, Buffer *buffer);
