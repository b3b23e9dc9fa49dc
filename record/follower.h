// Reads the plain files that cuDNN is writing, and compresses the records of each process. It then
// punches holes in those files to free the space. Files are used because a pipe could block or kill
// the program.
#pragma once

#include "base/map.h"
#include "record/process_log.h"
#include "record/processes.h"

// The pattern for the names of cuDNN's files. It holds the process id, and the time in case an id
// is used again.
#define NEW_FILE_PREFIX "new-"
#define NEW_FILE_PATTERN NEW_FILE_PREFIX "%i-%s.log"

typedef struct {
    uint64_t id;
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
    uint64_t packed, seen; // offsets
    double next_poll, last_growth;
} FollowedFile;

typedef struct {
    const char *folder;
    uint64_t keep;

    bool can_punch; // if not, nothing is packed until the end
    int watch;      // readable when a file has been made; or -1

    VECTOR(RecordedProcess *) processes;
    bool disk_was_full, files_vanished;
    bool has_news; // for recording.json; for the caller to clear
    VECTOR(FollowedFile *) files;
    size_t packers;
    double next_search;
    Map by_id;
    char *buffer;
    Arena arena;
} Follower;

// `folder` is an absolute path.
void follower_start(Follower *follower, const char *folder, uint64_t keep);
// Packs some of what has been written. True if more is waiting.
bool follower_poll(Follower *follower);
// Packs the rest and removes the files. Gives the number that stay, since they are still written to
// or could not be packed.
size_t follower_finish(Follower *follower);
void follower_free(Follower *follower);
