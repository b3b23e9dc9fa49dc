// What /proc tells of a process that logs.
#pragma once

#include "base/arena.h"
#include "base/memory.h"

typedef VECTOR(const char *) PathList;

// Also returns false for a process in another PID namespace, because its id means nothing here.
bool process_holds_file(uint64_t process, const char *path);
// Whether any process has the file open, or has this in its environment.
bool processes_write_to(const char *path);
bool processes_inherited(const char *text);
// Whether processes of more than one PID namespace have the file open.
bool namespaces_share_file(const char *path);
// Adds the cuDNN and CUDA libraries that it has loaded. True if any was new.
bool process_add_libraries(uint64_t process, PathList *libraries, Arena *arena);
