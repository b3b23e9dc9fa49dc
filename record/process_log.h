// One process's log as a Zstandard file, which can be read at any moment. With a limit, its middle
// is dropped now and then.
#pragma once

#include <zstd.h>

#include "base/memory.h"
#include "base/text.h"

// A frame of the file, and the part of the process's text that it holds.
typedef struct {
    uint64_t offset, position;
} Frame;

// Zeroed but for its first two members, it is empty.
typedef struct {
    const char *path;
    uint64_t keep; // bytes of text; 0 for all

    uint64_t size;     // of all text that was given to it
    uint64_t left_out; // for the limit
    uint64_t lost;     // for want of room, or of time
    uint64_t file_size;
    int write_error; // the last errno, or 0

    ZSTD_CCtx *packer; // NULL between frames
    Text pending;      // packed, and not yet in the file
    uint64_t position; // in the text that has been packed
    VECTOR(Frame) frames;
    Text head;
    bool has_gap;
    uint64_t unmarked; // lost since the last record that was kept
} ProcessLog;

// Takes whole records.
void process_log_add(ProcessLog *log, Slice records);
void process_log_lose(ProcessLog *log, uint64_t bytes);
// Puts all that was added into the file, as far as there is room.
void process_log_flush(ProcessLog *log);
// The same, and frees what only speeds up further records.
void process_log_rest(ProcessLog *log);
// The same, and cuts the log down to its limit.
void process_log_finish(ProcessLog *log);
void process_log_free(ProcessLog *log);

// For limit.c. False, with the file as it was, if it cannot be written.
bool process_log_drop_middle(ProcessLog *log);
void process_log_add_gap_mark(Text *text, uint64_t bytes, const char *why);
enum { HEAD_BYTES = 16 * 1024, PACKING_LEVEL = 3 };
