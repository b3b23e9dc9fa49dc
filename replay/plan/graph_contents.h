// What each device tensor of a graph is used for, and so what it has to hold.
#pragma once

#include "replay/plan/recipe.h"

// Sets the buffer's `role` and `fill`, and the size of a ragged tensor. False if that is too large.
bool graph_contents_choose(const Graph *graph, const GraphTensor *tensor, Buffer *buffer);
