// Writes buffers as a safetensors file. docs/record.md describes the entries.
#pragma once

#include "base/slice.h"
#include "record/library/layout.h"

typedef struct {
    const EntryLayout *layout;
    int moment;
    Slice bytes;
} FileEntry;

typedef struct {
    FileEntry items[MOMENTS * SCAN_MOST_BUFFERS + MOST_HOST_ARRAYS];
    size_t count;
} FileEntries;

// Returns false, and sets errno, if it cannot.
bool tensor_file_write(int file, const char *function, const FileEntries *entries);
