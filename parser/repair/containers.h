// Takes the program's own lines out of a container runtime's log: Docker's JSON lines, and the
// pieces into which Docker and Kubernetes split a line of over 16 KiB.
#pragma once

#include "base/text.h"

// Zeroed, it is ready.
typedef struct {
    Text streams[2]; // the line being put together, for stdout and for stderr
    bool whole[2];
    bool marks_line_ends;
    Text unescaped;
} Containers;

// A line that is not in a container's format is left unchanged. Returns false if the line continues
// in a later piece. The result is valid until the next call.
bool containers_unwrap(Containers *containers, Slice *line);
// Call this at the end of the log, to get any line whose last piece never came.
bool containers_take_unfinished(Containers *containers, Slice *line);
void containers_free(Containers *containers);
