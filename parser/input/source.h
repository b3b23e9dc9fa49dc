// The text of a log, decoded into UTF-8.
#pragma once

#include "parser/input/stream.h"

typedef struct Source Source;

// Takes over a stream of bytes that are not compressed.
Source *source_of_stream(Stream *bytes);
// Reads from memory that outlives the source, and that may be compressed.
Source *source_of_bytes(Slice bytes);

// Gives up to `capacity` bytes, and 0 at the end.
size_t source_read(Source *source, char *buffer, size_t capacity);
// Returns the first few KiB before decoding, from which the kind of file can be told.
Slice source_start(const Source *source);
// Why the text ended early (a read error, a cut or corrupt archive), or NULL.
const char *source_problem(const Source *source);
// Whether that problem is only that compressed data lacks its end, as a killed writer leaves it.
bool source_is_cut(const Source *source);
void source_close(Source *source);
