// The Zstandard file that holds one process's log, and what is needed to drop its middle.
#pragma once

#include "base/memory.h"
#include "base/text.h"

// --keep always keeps about this much of the start of a log.
enum { HEAD_BYTES = 16 * 1024 };
enum { PACKING_LEVEL = 3 };

// A frame of the file, and where its part of the process's text starts.
typedef struct {
    uint64_t offset, position;
} Frame;

// Set the first three members, and zero the rest.
typedef struct {
    const char *path;
    uint64_t keep; // bytes of text; 0 for all
    bool is_light;

    uint64_t size;        // on disk
    uint64_t position;    // the amount of text that has been packed
    uint64_t left_out;    // bytes of text that were dropped for --keep
    VECTOR(Frame) frames; // listed only under --keep; of a light log, those that start a section
    Text head;            // the start of the text, likewise
    bool has_gap;
} PackedFile;

// Writes the file again as its head, a mark, and the last `keep` bytes; a light log has no head,
// and keeps whole sections. Returns false, and leaves the file as it was, if it cannot be written.
bool packed_file_drop_middle(PackedFile *file);
// Adds the lines that tell a reader that `bytes` are missing here.
void gap_mark_format(Text *text, const PackedFile *file, uint64_t bytes, const char *why);
