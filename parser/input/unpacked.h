// If `record` was killed, the log cudnn-PID.log.zst continues in the files unpacked-PID-N.log. The
// part of such a file that was already packed is a hole at its start.
#pragma once

#include <glob.h>
#include <stdbool.h>

#define PACKED_PREFIX "cudnn-"
#define PACKED_SUFFIX ".log.zst"
#define UNPACKED_PREFIX "unpacked-"

// Returns the files in which this log continues, which are usually none. Free them with globfree.
glob_t unpacked_continuations(const char *path);
// Whether this file is read as part of a packed log beside it.
bool unpacked_is_sequel(const char *path);
// If `path` is such a file, moves its descriptor past the hole.
void unpacked_skip_hole(const char *path, int file);
