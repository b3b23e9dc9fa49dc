// A file to be read, which lies on disk or inside an archive.
#pragma once

#include "parser/input/archive.h"
#include "parser/input/expansion.h"

typedef struct Input Input;

// After a member has been read, its archive stays open here. The next member is then reached
// without reading the archive again from its start. Zeroed, it is empty.
typedef _Atomic(struct OpenArchive *) ArchiveCache;

// What a file on disk shares with all the members in it.
typedef struct {
    InputFile file;
    Expansion expansion;
    ArchiveCache *cache;
} InputRoot;

struct Input {
    const char *path; // that of a member is its archive's path, a slash, and its name
    InputRoot *root;
    const Input *archive; // NULL for a file on disk
    size_t member_index;
    size_t number;       // counts the files of a listing in the order in which they were found
    Input *continuation; // the file in which this log goes on, or NULL; see unpacked.h
};

// The bytes as they are, not decompressed. If they cannot be reached, the stream has that problem.
// Several streams may be open at once, on any thread.
Stream *input_open(const Input *input);
// Like input_open, but what is unpacked from an archive counts towards the limit on expansion.
Stream *input_open_counted(const Input *input);

void archive_cache_free(ArchiveCache *cache);
