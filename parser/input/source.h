// The text of a log: unpacked, and decoded into UTF-8.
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
// Returns the first few KiB of the text, from which the kind of file can be told.
Slice source_start(const Source *source);
// How many bytes of the file have been read, and how many it has (0 if that is not known).
void source_position(const Source *source, uint64_t *read, uint64_t *total);
// Why the text ended early (a read error, a cut or corrupt archive), or NULL.
const char *source_problem(const Source *source);
void source_close(Source *source);
