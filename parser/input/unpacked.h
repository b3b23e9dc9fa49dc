// Where `record` did not finish, the log cudnn-PID.log.zst goes on in the files unpacked-PID-N.log.
// What it did pack is a hole at their start.
#pragma once

#include <glob.h>
#include <stdbool.h>

#define PACKED_PREFIX "cudnn-"
#define PACKED_SUFFIX ".log.zst"
#define UNPACKED_PREFIX "unpacked-"

// The files that this log goes on in; mostly none. Free them with globfree.
glob_t unpacked_sequels(const char *path);
// Whether this file is read as part of a packed log beside it.
bool unpacked_is_sequel(const char *path);
// If `path` is such a file, moves its descriptor past the hole.
void unpacked_skip_hole(const char *path, int file);
