// The bytes of a log, unpacked if they start like gzip or Zstandard.
#pragma once

#include "base/error.h"
#include "base/slice.h"

typedef struct Archive Archive;

// Opens a file, or stdin for "-". NULL on failure.
Archive *archive_open(const char *path, Error *error);
// Reads from memory that outlives the archive.
Archive *archive_of_bytes(Slice bytes);

// Gives up to `capacity` bytes, and 0 at the end.
size_t archive_read(Archive *archive, char *buffer, size_t capacity);

// How many bytes of the file have been read, and how many it has (0 if that is not known).
void archive_position(const Archive *archive, uint64_t *read, uint64_t *total);
// Why the bytes ended early (a read error, a cut or corrupt archive), or NULL.
const char *archive_problem(const Archive *archive);
void archive_close(Archive *archive);
