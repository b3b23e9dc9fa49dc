// Gives a recipe the values that `record --tensors` saved of its call.
#pragma once

#include "model/calls/recorded.h"
#include "replay/plan/saved_call.h"

typedef enum {
    SAVED_USE_ALL,
    SAVED_USE_INDEX,   // the user has chosen other numbers, but not other lengths
    SAVED_USE_NOTHING, // the user has chosen a set of stress data, which has its own lengths
} SavedUse;

// Where a plan finds saved values. Zeroed, it uses all of them, and looks beside each call's log.
typedef struct {
    SavedUse use;
    // For a plan of a temporary copy of a log: it uses the files of this source, beside that log.
    SavedFiles *borrowed;
    Job *job;
    const char *log;

    SavedFiles own;
    // The files that the plan's recipes use, and those of them that give more than index data.
    SavedFileList used, with_data;
    Map is_listed;
} SavedSource;

// What the log says of one call's saved values. `key` is 0 if there are none to use.
typedef struct SavedRequest {
    SavedSource *source;
    uint64_t key; // calls that have the same arguments and the same key can share a recipe
    const char *name;
    const SavedFile *file; // NULL if it is missing
    Digests digests;
    Error error; // empty unless the file is damaged, or is not this call's
} SavedRequest;

// Reads the file that the call's record names. False, with `request->error`, if it is damaged.
bool saved_request_of_call(SavedSource *source, Job *job, const Call *call, Arena *scratch,
                           SavedRequest *request);
// Whether the call's record names a file with all of its values.
bool call_is_saved_whole(const Call *call, Arena *scratch);

// Sets the recipe's `saved`, or else the request's `error`.
void recipe_add_saved_values(Recipe *recipe, const Computation *computation, SavedRequest *request,
                             Arena *arena);

void saved_source_free(SavedSource *source);
