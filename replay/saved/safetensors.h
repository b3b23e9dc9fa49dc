// The safetensors format: the size of a header in 8 bytes, the header in JSON, and then the bytes
// of the tensors. A file is untrusted, so nothing in its header is believed before it is checked.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"

enum {
    SAFETENSORS_PREFIX_BYTES = 8,
    SAFETENSORS_MOST_HEADER_BYTES = 1024 * 1024,
    SAFETENSORS_MOST_ENTRIES = 4096,
};

typedef struct {
    const char *name;
    uint64_t offset, size; // in bytes; the offset counts from the start of the file
} SafetensorsEntry;

typedef struct {
    SafetensorsEntry *entries; // in the order of their bytes
    size_t count;
    uint64_t file_size;
} SafetensorsHeader;

// Reads the first SAFETENSORS_PREFIX_BYTES of a file, and gives the size of the JSON after them.
bool safetensors_header_size(Slice prefix, size_t *size, Error *error);
// Reads that JSON. The entries have to fill the rest of the file, with no gap and no overlap.
bool safetensors_read_header(Slice json, Arena *arena, SafetensorsHeader *header, Error *error);
// NULL if there is no such entry.
const SafetensorsEntry *safetensors_find(const SafetensorsHeader *header, const char *name);
