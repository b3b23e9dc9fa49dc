// Finds the convolutions and matmuls of a call. Each of these functions adds to the recipe's
// `floating_operations`, and sets `is_factor` for the buffers that are multiplied.
#pragma once

#include "model/computation/convolution.h"
#include "replay/plan/recipe.h"

void products_of_convolution(Recipe *recipe, const Convolution *convolution, Arena *scratch);
void products_of_graph(Recipe *recipe, const Graph *graph, Arena *scratch);
