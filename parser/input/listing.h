// Finds the files under the paths that a user gave, in folders and in archives.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/memory.h"
#include "parser/input/input.h"

// Input past one of these limits is refused.
enum { MOST_LISTED = 65536, DEEPEST_FOLDER = 32, DEEPEST_ARCHIVE = 4, LONGEST_MEMBER_NAME = 1024 };

typedef VECTOR(Input *) InputList;

// Zeroed, it is empty. It must not be moved once something has been added.
typedef struct {
    InputList logs; // in the order in which to read them
    VECTOR(InputRoot *) roots;
    Map by_path;
    size_t listed;
    ArchiveCache cache;
    Arena arena;
} Listing;

// The paths that these functions get live as long as the listing.
typedef struct {
    void *context;
    // Gets each file with its bytes. Returns false for one that is not to be read as a log.
    bool (*on_file)(void *context, const char *path, Stream *bytes);
    // Something is left out. `may_hold_logs` is false for hidden files and the like.
    void (*on_skipped)(void *context, const char *path, const char *reason, bool may_hold_logs);
} ListingVisitor;

// Adds a file, a folder or "-". False if it cannot be opened or is past a limit.
bool listing_add(Listing *listing, const char *path, ListingVisitor visitor, Error *error);
// Call this after the last path. It joins the parts of the logs of a killed recorder.
void listing_finish(Listing *listing);

// The bytes of the file `name` in the folder of the listed file `path`. NULL if there is none.
Stream *listing_open_beside(Listing *listing, const char *path, const char *name, Error *error);
// Adds the files that lie in the same folder of the same archive as the listed file `path`, in the
// archive's order. Reading many of them in another order would unpack the archive again for each.
void listing_members_beside(const Listing *listing, const char *path, InputList *members);
void listing_free(Listing *listing);
