// The data of kernels/generator.h and kernels/pattern.h, computed by PyTorch.
#pragma once

#include "replay/pytorch/translation.h"

// An assignment with more characters than this is split in two.
enum { LONGEST_EXPRESSION = 92 };

// An expression for a vector of `count` elements with this fill, or NULL if there is none. It may
// first write lines that assign to `variable`. `seed` is from generator_seed.
const char *data_expression(Translator *translator, const char *variable, const Fill *fill,
                            const DataType *type, uint64_t count, uint64_t seed);
// Writes the functions that those expressions call.
void data_write_functions(FILE *out, unsigned needs);
