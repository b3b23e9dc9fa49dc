// If `record` was killed, the log cudnn-PID.log.zst continues in the files unpacked-PID-N.log. The
// part of such a file that was already packed is a hole at its start.
#pragma once

#include <glob.h>

#include "parser/input/input.h"

#define PACKED_PREFIX "cudnn-"
#define PACKED_SUFFIX ".log.zst"
#define UNPACKED_PREFIX "unpacked-"

// Returns the files on disk in which this log continues, which are usually none. Free them with
// globfree.
glob_t unpacked_continuations(const char *path);
// If `path` names such a file, adds the path of the log that it continues to `packed`.
bool unpacked_continues(const char *path, Text *packed);

// The decompressed bytes of a log, followed by those of its continuations.
Stream *unpacked_open_log(const Input *log);
