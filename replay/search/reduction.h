// The state of a reduction, and what it has found so far.
#pragma once

#include "analysis/flow/excerpt.h"
#include "replay/search/tried_sizes.h"
#include "replay/supervisor/supervisor.h"

typedef struct {
    const char *name;
    Integers logged, shrunk;
} ShrunkTensor;

// A size that cannot be one less.
typedef struct {
    const char *tensor;
    size_t dimension;
    int64_t size;
    TryOutcome below;
} Boundary;

typedef struct Reduction Reduction;

// Zeroed but for the members down to `context`, it is ready.
struct Reduction {
    Excerpt *excerpt;
    const Results *whole; // of replaying all of the excerpt's calls
    const Result *failure;
    WorkerMain *worker;
    // Gets each log that is better than the last, as a file to read from its start.
    bool (*keep)(Reduction *reduction, FILE *log);
    void (*on_try)(const Reduction *reduction); // may be NULL
    void *context;

    ReplayOptions options; // of every try: those of `whole`, with the one data set that failed
    uint64_t tries;
    // Of the best log so far; `calls` is 0 while there is none.
    uint64_t calls, computing_calls, limit_from_call;
    SavedFileList saved_files; // which have to lie beside that log
    bool needs_earlier_calls;

    bool shrunk;
    const char *shapes_problem; // why the shapes were left, or NULL
    VECTOR(ShrunkTensor) tensors;
    VECTOR(Boundary) boundaries;
    VECTOR(FreeSize) sizes;
    VECTOR(TriedSizes) tried;

    ReplayEnd end; // anything but REPLAY_RAN stops the search, and sets `error`
    Error error;
    Arena arena;
};
