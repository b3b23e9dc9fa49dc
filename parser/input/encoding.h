// Turns the text encodings that Windows and editors save in into UTF-8 with LF line ends.
#pragma once

#include "base/error.h"
#include "base/slice.h"

typedef struct Decoder Decoder;

// Goes by the first bytes of the text. NULL if it needs no decoding, or with `error` set if this
// system cannot decode it.
Decoder *decoder_for(Slice start, Error *error);

// Consumes what it can of `input`, and gives how many bytes it wrote. It leaves a character that is
// not whole yet; `capacity` has to be 4 or more.
size_t decoder_run(Decoder *decoder, Slice *input, char *output, size_t capacity);
void decoder_free(Decoder *decoder);
