// Takes the paths of the sender's and the reader's machine out of text that will be passed on.
//
// A file keeps its name, and its folder becomes a number, as in "[folder 2]/libcudnn.so.9". One
// folder always has the same number, so a reader still sees which files lie together.
#pragma once

#include "model/job/job.h"

typedef struct {
    Slice path;
    bool is_folder;
} KnownPath;

// Zeroed, it finds paths by their look alone.
typedef struct {
    VECTOR(KnownPath) known;
    Map known_by_path;
    Map namesakes; // from the name of a known file to the number of files that have it
    Map numbers;   // from a folder to its number
    Arena arena;
} HiddenPaths;

// A path that is known beforehand is found whatever it looks like, as when it has spaces. Its last
// name is shown, without a folder unless another known file has the same name. The path has to
// outlive `paths`.
void hidden_paths_add_file(HiddenPaths *paths, const char *path);
// Adds the paths that a job was read from, and those that its recordings name.
void hidden_paths_add_job(HiddenPaths *paths, const Job *job);

// Adds `text` to `out`, with its paths hidden.
void hidden_paths_apply(HiddenPaths *paths, Slice text, Text *out);
void hidden_paths_free(HiddenPaths *paths);
