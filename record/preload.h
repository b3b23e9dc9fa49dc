// The library that `record --light` puts into the program. It is built into cudnnlog.
#pragma once

#include "base/error.h"

// Whether the library has the kernel that --tensors needs.
bool preload_has_kernel(void);
// Writes the library to a file from which it can be loaded.
bool preload_write(const char *path, Error *error);
