// The files of tensor values that the calls of a recording name.
#pragma once

#include "model/calls/recorded.h"

// More files than this, of each sort, are counted but not kept.
enum { MOST_VALUE_FILES = 1000 };

typedef struct {
    const char *name; // untrusted
    CallPlace first;
} ValueFile;

typedef struct {
    VECTOR(ValueFile) files;
    uint64_t unlisted_calls; // that name a file past the limit
} ValueFileList;

// Zeroed, it is empty.
typedef struct {
    ValueFileList whole_calls; // all inputs and outputs of a call
    ValueFileList index_data;  // only lengths, offsets, page tables and labels
    Map names;
    Arena arena;
} ValueFiles;

void value_files_add(ValueFiles *files, const char *name, const CallPlace *place);
void value_files_free(ValueFiles *files);
