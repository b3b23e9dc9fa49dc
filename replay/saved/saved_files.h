// The files in which `record --tensors` saved values, read into memory once each.
#pragma once

#include "model/job/job.h"
#include "replay/saved/safetensors.h"

// The limit for all the files that one command reads.
#define MOST_SAVED_BYTES (UINT64_C(8) << 30)

typedef struct {
    const char *name; // as a log gives it
    Slice bytes;      // of the whole file
    SafetensorsHeader header;
} SavedFile;

typedef VECTOR(const SavedFile *) SavedFileList;

// Zeroed, it is empty.
typedef struct {
    SavedFileList all;
    Map by_place;
    uint64_t bytes;
    Arena arena;
} SavedFiles;

// Whether a file of this name holds only a call's index data, and not the whole call.
static inline bool saved_name_is_index(const char *name) {
    return slice_starts_with(slice_of(name), "index-");
}

// Reads the stream as the file `name` beside `log`. False if it is damaged or too large.
bool saved_files_add(SavedFiles *files, const char *log, const char *name, Stream *stream,
                     Error *error);
// Reads the file `name` beside one of the job's logs, unless it has been read. Sets `*file` to NULL
// if there is no such file. Returns false if the name is no plain file name, or if the file is
// damaged or too large.
bool saved_files_read(SavedFiles *files, Job *job, const char *log, const char *name,
                      const SavedFile **file, Error *error);
void saved_files_free(SavedFiles *files);

// The bytes of the entry "MOMENT/NAME". Their `data` is NULL if the file has no such entry.
Slice saved_file_entry(const SavedFile *file, const char *moment, const char *name);
// Where the bytes of an entry lie in the file.
static inline uint64_t saved_file_offset(const SavedFile *file, Slice entry) {
    return (uint64_t)(entry.data - file->bytes.data);
}
