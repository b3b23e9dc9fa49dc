// One side of a comparison: a whole job, or one of its processes.
#pragma once

#include "analysis/diff/cut_graphs.h"
#include "analysis/diff/field_store.h"
#include "analysis/summary/usage.h"

typedef struct {
    const Problem *problem;
    CallPlace first;
    VECTOR(const Operation *) used; // without autotuning's trials
    bool tuned;
    const Failure *failure; // its first, or NULL

    const FieldList *fields; // NULL if the store had no room for them
    // Each set of conditions under which it ran.
    VECTOR(const FieldList *) variants;
    uint64_t variants_key; // equal for the same sets
    bool lacks_variants;   // some were not kept
} SideProblem;

typedef struct {
    const Problem *problem;
    CallPlace place;
} Appearance;

// A thread's problems, in the order in which it first ran each. More steps of the same program do
// not change this list.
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
    VECTOR(SideProblem *) problems; // in order of first call
    unsigned tf32_overrides;        // a bit for each Tf32Override that a computing call ran under
    // Some calls are not among the problems, and can only be compared by a hash of their set: those
    // that are whole but unreadable, and those past the catalog's limit.
    uint64_t unreadable_key, further_key;
    CutGraphs cut_graphs;

    // Set once the logs have been read.
    const Failure *other_failure; // the first that belongs to no problem, or NULL
    uint64_t uncompared_calls;    // unreadable, or past the catalog's limit
    VECTOR(uint32_t) versions;
    VECTOR(const Device *) devices;

    Map by_problem, sequence_by_thread, appeared, variants;
    Arena arena;
} Side;

// Zeroed, it is empty.
typedef struct {
    VECTOR(Side *) list;
    VECTOR(Job *) jobs;
    bool by_process;
    FieldStore fields;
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
