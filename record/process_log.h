// The log of one process, as a Zstandard file that can be read at any moment. Under --keep, the
// middle of the log is dropped from time to time.
#pragma once

#include <zstd.h>

#include "record/packed_file.h"

// Set the path and the limit of `file`, and zero the rest.
typedef struct {
    PackedFile file;

    uint64_t size;   // of all text that was given to it
    uint64_t lost;   // bytes for which there was no room, or no time
    int write_error; // the last errno, or 0

    ZSTD_CCtx *packer; // NULL between frames
    Text pending;      // packed, and not yet in the file
    uint64_t unmarked; // lost since the last record that was kept
} ProcessLog;

// Takes whole records, or whole lines of a light log.
void process_log_add(ProcessLog *log, Slice records);
void process_log_lose(ProcessLog *log, uint64_t bytes);
// Has the log end in a gap.
void process_log_mark_end_as_missing(ProcessLog *log);
// Puts all that was added into the file, as far as there is room.
void process_log_flush(ProcessLog *log);
// Under --keep, drops the middle once the log has grown to twice its limit.
void process_log_trim(ProcessLog *log);
// Flushes, ends the frame and frees the packer.
void process_log_end_frame(ProcessLog *log);
// Ends the frame, and cuts the log down to its limit.
void process_log_finish(ProcessLog *log);
void process_log_free(ProcessLog *log);
