// Turns the text encodings that Windows and editors save in into UTF-8 with LF line ends.
#pragma once

#include "parser/input/stream.h"

// Takes over the stream, and tells the encoding from its first bytes. Gives the stream itself if it
// needs no decoding.
Stream *encoding_decode(Stream *stream);
