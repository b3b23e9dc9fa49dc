// Small jobs on files, which report their failures in errno unless they take an Error.
#pragma once

#include "base/error.h"
#include "base/text.h"

// $TMPDIR, or /tmp.
const char *file_temporary_folder(void);
// An unlinked file in that folder, or -1.
int file_temporary(Error *error);
// Says that such a file cannot be used, and gives false.
bool file_temporary_failed(Error *error);

// The path up to its last slash, which is included; empty without one.
Slice file_folder(const char *path);
// Adds a path to a shell pattern, in which it then matches only itself.
void file_add_literal_pattern(Text *pattern, Slice path);

bool file_write_at(int file, uint64_t offset, Slice bytes);
// Adds the whole file to `text`. False if it cannot be read, or has more than `most` bytes.
bool file_read_whole(const char *path, size_t most, Text *text);
