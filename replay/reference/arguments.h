// Finds the tensors of a legacy call by the names of its arguments.
#pragma once

#include "replay/reference/builder.h"

// The index of the recipe's buffer that has one of the names in "x|srcData". It is NO_INDEX if the
// call has no such buffer, or passes a null pointer.
int argument_buffer(const Builder *builder, const char *names);
// That buffer, with the shape of the descriptor that gives its size. Fails if there is none.
RefTensor argument_tensor(Builder *builder, const char *names);
// The buffer whose size the descriptor NAMEDesc gives, with that shape.
RefTensor described_tensor(Builder *builder, const char *name);
