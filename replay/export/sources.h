// The files of kernels/ that exported programs carry. They are built into cudnnlog as text.
#pragma once

#include <stdio.h>

#include "base/map.h"
#include "base/slice.h"

// A text that is pasted in place of a file.
typedef struct {
    const char *path;
    Slice text;
} Substitute;

// Zeroed but for its first three members, it has pasted nothing.
typedef struct {
    FILE *out;
    const Substitute *substitutes;
    size_t substitute_count;
    Map pasted; // by the hash of the path
} Paster;

// The text of a file, by its path in the source tree. It is empty if the file is not built in.
Slice source_text(Slice path);
// Writes the code. Each line `#include "PATH"` gives way to that file, or to nothing if the file
// has been pasted before.
void paster_write(Paster *paster, Slice code);
void paster_free(Paster *paster);
