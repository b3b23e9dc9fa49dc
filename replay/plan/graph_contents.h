// What each device tensor of a graph has to hold.
#pragma once

#include "replay/plan/recipe.h"

// Sets the `fill` of a buffer whose role is set, and the size of a ragged tensor. False if that is
// too large.
bool graph_contents_choose(const Graph *graph, const GraphTensor *tensor, Buffer *buffer);
