// Turns the text encodings that Windows and editors save in into UTF-8 with LF line ends.
#pragma once

#include "base/error.h"
#include "base/slice.h"

typedef struct Decoder Decoder;

// Detects the encoding from the first bytes of the text. Returns NULL if the text needs no
// decoding. Also returns NULL, and sets `error`, if this system cannot decode it.
Decoder *decoder_for(Slice start, Error *error);

// Decodes as much of `input` as fits, and returns the number of bytes written. An incomplete
// character stays in `input`. `capacity` has to be 4 or more.
size_t decoder_run(Decoder *decoder, Slice *input, char *output, size_t capacity);
void decoder_free(Decoder *decoder);
