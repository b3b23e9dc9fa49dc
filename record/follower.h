// Reads the plain files that cuDNN or the recorder's library is writing, and compresses the records
// of each process. It then punches holes in those files to free the space. Files are used because a
// pipe could block or kill the program.
#pragma once

#include "base/map.h"
#include "record/held_table.h"
#include "record/new_files.h"
#include "record/options.h"
#include "record/process_log.h"
#include "record/processes.h"

typedef struct {
    uint64_t id;
    uint64_t number; // in the names of its files; it is the id unless another process has that too
    ProcessLog log;
    PathList libraries;
    const char *source;   // the file that it wrote to last
    bool is_visible;      // in /proc
    bool has_new_records; // since the last flush
    double last_record, next_look, look_interval;
} RecordedProcess;

typedef struct {
    const char *path;
    RecordedProcess *latest;
    Map processes;         // by id
    uint64_t packed, seen; // offsets
    bool has_stopped;      // the library could not go on writing it
    double next_poll, last_growth;
} FollowedFile;

typedef struct {
    const char *folder;
    uint64_t keep;
    bool is_light;

    bool can_punch; // if not, nothing is packed until the end
    NewFiles new_files;
    HeldTable held;

    VECTOR(RecordedProcess *) processes;
    bool disk_was_full, files_vanished;
    VECTOR(const char *) remarks; // for the user, each only once
    bool has_news;                // for recording.json; for the caller to clear
    VECTOR(FollowedFile *) files;
    size_t packers;
    Map by_number;
    char *buffer;
    Arena arena;
} Follower;

// `folder` is an absolute path.
void follower_start(Follower *follower, const char *folder, const RecordOptions *options);
// Packs some of what has been written. True if more is waiting.
bool follower_poll(Follower *follower);
// Packs the rest and removes the files. Gives the number that stay, since they are still written to
// or could not be packed.
size_t follower_finish(Follower *follower);
void follower_free(Follower *follower);
