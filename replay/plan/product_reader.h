// Sets a recipe's product, once its buffers have been read.
#pragma once

#include "model/computation/convolution.h"
#include "replay/plan/recipe.h"

void product_of_convolution(Recipe *recipe, const Convolution *convolution, Arena *scratch);
void product_of_graph(Recipe *recipe, const Graph *graph, Arena *scratch);
