// Reads tar and zip archives, and xz and bzip2 data, through libarchive.
#pragma once

#include "parser/input/stream.h"

#define NO_MEMORY_TO_UNPACK "there is not enough memory to unpack this file"

typedef struct Archive Archive;

typedef enum {
    MEMBER_FILE,
    MEMBER_FOLDER,
    MEMBER_LINK,
    MEMBER_ENCRYPTED,
    MEMBER_SPECIAL
} MemberKind;

typedef struct {
    const char *name; // as it is stored, valid until the next member; or NULL
    MemberKind kind;
    bool has_size; // A zip that was written into a pipe gives each size after the data.
} Member;

// Whether these are the first bytes of a tar or zip archive.
bool archive_starts(Slice start);

// Takes over the stream.
Archive *archive_open(Stream *below);
// Moves to the next member. False at the end, or if there is a problem.
bool archive_next(Archive *archive, Member *member);
// The number of members that archive_next has given.
size_t archive_members_passed(const Archive *archive);
// Why the members ended early, or NULL.
const char *archive_problem(const Archive *archive);
void archive_close(Archive *archive);

typedef struct {
    void *context;
    void (*take)(void *context, Archive *archive);
} ArchiveOwner;

// The bytes of the current member. Closing the stream gives the archive to `owner`, if that has a
// function.
Stream *archive_member_stream(Archive *archive, ArchiveOwner owner);

// Decompresses xz or bzip2 data, and takes over the stream.
Stream *archive_decompress(Stream *below);
