// Decompresses gzip, Zstandard, xz and bzip2.
#pragma once

#include "parser/input/expansion.h"

// Takes over the stream, and gives its bytes with up to two layers of compression taken off. Gives
// the stream itself if it is not compressed. `expansion` counts what is unpacked, and may be NULL.
Stream *decompress(Stream *stream, Expansion *expansion);
