// What `record` saved beside the logs of a run, because the logs lack it.
#pragma once

#include "base/error.h"
#include "model/job/environment.h"

#define RECORDING_NAME "recording.json"
// Further keys may be added within a format. Every earlier format has to stay readable.
// Format 2 has light logs, which a reader of format 1 does not know.
enum { FULL_RECORDING_FORMAT = 1, RECORDING_FORMAT = 2, NOT_RECORDED = -1 };

typedef struct {
    uint64_t process;
    const char *path;
} LoadedLibrary;

typedef struct {
    const char *path;
    const char *program, *driver; // the second may be NULL
    int64_t exit_status, signal;  // both NOT_RECORDED if the recorder did not see the end
    uint64_t bytes_left_out, bytes_lost;
    bool disk_was_full;
    Device *gpus;
    size_t gpu_count;
    LoadedLibrary *libraries;
    size_t library_count;
} Recording;

// `text` is the content of the file at `path`. With a `log_name`, it is read only if that log is
// among the recording's. Everything is allocated in the arena.
bool recording_read(const char *path, Slice text, const char *log_name, Arena *arena,
                    Recording *recording, Error *error);

// "exit status 1", "signal 9 (Killed)", or NULL.
const char *recording_ending(const Recording *recording, Arena *arena);
// Whether no earlier entry has the same path.
bool recording_is_first_load(const Recording *recording, size_t index);
