// The files of kernels/ that exported programs carry. They are built into cudnnlog as text.
#pragma once

#include <stdio.h>

#include "base/map.h"
#include "base/slice.h"

// Zeroed but for `out`, it has pasted nothing.
typedef struct {
    FILE *out;
    Map pasted; // by the hash of the path
} Paster;

// The text of a file, by its path in the source tree. It is empty if the file is not built in.
Slice source_text(Slice path);
// Writes the code. Each line `#include "PATH"` gives way to that file, or to nothing if the file
// has been pasted before.
void paster_write(Paster *paster, Slice code);
// Makes paster_write leave out this file.
void paster_omit(Paster *paster, const char *path);
void paster_free(Paster *paster);
