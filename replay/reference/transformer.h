// Lowers the spatial transformer's grid generator and sampler.
#pragma once

#include "replay/reference/builder.h"

void lower_grid_generator_forward(Builder *builder);
void lower_grid_generator_backward(Builder *builder);
void lower_grid_sampler_forward(Builder *builder);
void lower_grid_sampler_backward(Builder *builder);
