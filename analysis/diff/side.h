// One side of a comparison: a whole job, or one of its processes.
#pragma once

#include "analysis/summary/usage.h"

typedef struct {
    const Problem *problem;
    CallPlace first;
    VECTOR(const Operation *) used; // without autotuning's trials
    bool tuned;
    const Failure *failure; // its first, or NULL
} SideProblem;

typedef struct {
    const Problem *problem;
    CallPlace place;
} Appearance;

// A thread's problems in the order in which it first met them, which further steps do not change.
typedef struct {
    VECTOR(Appearance) appearances;
    uint64_t set_key, order_key;
} Sequence;

typedef struct {
    const char *name;
    const Job *job;
    const LogProcess *process; // NULL for the whole job
    bool has_gap;              // so the order in which it first met its problems is not known
    Usage usage;
    VECTOR(Sequence *) sequences;

    // Set by side_finish.
    VECTOR(SideProblem *) problems; // in order of first call
    const Failure *other_failure;   // the first that belongs to no problem, or NULL
    uint64_t uncompared_calls;      // unreadable, or past the catalog's limit
    VECTOR(uint32_t) versions;
    VECTOR(const Device *) devices;

    Map by_problem, sequence_by_thread, appeared;
    Arena arena;
} Side;

// Zeroed, it is empty.
typedef struct {
    VECTOR(Side *) list;
    VECTOR(Job *) jobs;
    bool by_process;
    Map side_by_process, processes_with_gaps;
} Sides;

// Each path is a side; given one path, each of its processes that made a handle, computed or
// failed. False if a log cannot be read, or there are not two sides.
bool sides_read(Sides *sides, const char *const *paths, size_t path_count, Selection *selection,
                JobProgress *on_progress, Error *error);
void sides_free(Sides *sides);

// NULL if the side lacks it.
static inline const SideProblem *side_problem(const Side *side, const Problem *problem) {
    return map_get(&side->by_problem, problem->key);
}
