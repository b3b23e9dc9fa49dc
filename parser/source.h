// The bytes of a log, unpacked if they start like gzip or Zstandard.
#pragma once

#include "base/error.h"
#include "base/slice.h"

typedef struct Source Source;

// Opens a file, or stdin for "-". NULL on failure.
Source *source_open(const char *path, Error *error);
// Reads from memory that outlives the source.
Source *source_of_bytes(Slice bytes);

// Gives up to `capacity` bytes, and 0 at the end.
size_t source_read(Source *source, char *buffer, size_t capacity);
// Why the bytes ended early (a read error, a cut or corrupt archive), or NULL.
const char *source_problem(const Source *source);
void source_close(Source *source);
