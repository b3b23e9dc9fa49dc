// What a reduction came to, for people and for scripts.
#pragma once

#include "replay/search/reduction.h"

// `path` is the log that was written.
void reduce_write_text(FILE *out, const Reduction *reduction, const char *path);
void reduce_write_json(FILE *out, const Reduction *reduction, const char *path);
