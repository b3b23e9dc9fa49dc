// Reads a convolution in XLA's notation: "(RESULT, SCRATCH) custom-call(OPERANDS), window={...},
// ..."
#pragma once

#include "model/sources/source_graph.h"

// `text` has no spaces, and `call` is where "custom-call(" starts in it. Operands that have only a
// name are looked up in the text above. `hash` gets a value that is equal for equal convolutions.
bool xla_read_convolution(Slice text, const char *call, Arena *arena,
                          FrameworkConvolution *convolution, uint64_t *hash, Error *error);
