// One side of a comparison: a whole job, or one of its processes.
#pragma once

#include "analysis/diff/cut_graphs.h"
#include "analysis/diff/field_store.h"
#include "analysis/diff/value_trace.h"
#include "analysis/summary/usage.h"

// One set of conditions under which a problem ran.
typedef struct Conditions {
    uint64_t key;
    const FieldList *fields; // NULL if they were not kept
    struct Conditions *next; // that has its fields
} Conditions;

// One way in which a problem ran: a choice together with conditions.
typedef struct Variant {
    uint64_t key; // equal for the same way on any side
    const OperationUse *use;
    const Conditions *conditions;
    Tf32Override tf32_override;
    CallPlace first;
    struct Variant *next;
} Variant;

// Calls of one problem, one after the other, that all ran in the same way.
typedef struct Stretch {
    const Variant *variant;
    uint64_t calls;
    struct Stretch *next;
} Stretch;

typedef struct {
    const Problem *problem;
    CallPlace place;
} Appearance;

// The calls of one problem on one thread, without those that failed. Autotuning empties it.
typedef struct History {
    Appearance appearance;
    Stretch *first, *last;
    uint64_t calls;
    bool tuned;
    struct History *next;
} History;

typedef struct UsedChoice {
    const Choice *choice;
    struct UsedChoice *next;
} UsedChoice;

// The lists in it start with what the log has first.
typedef struct {
    const Problem *problem;
    const struct Side *side;
    size_t index; // among the side's problems
    CallPlace first;
    UsedChoice *used, *last_used; // without autotuning's trials
    bool tuned;
    const Failure *failure; // its first, or NULL

    const FieldList *fields; // NULL if the store had no room for them
    Conditions *conditions, *last_conditions;
    size_t conditions_count;
    uint64_t conditions_key; // equal for the same sets
    bool lacks_conditions;   // the fields of some were not kept
    Variant *variants, *last_variant;
    History *histories, *last_history;
} SideProblem;

// A thread's problems, in the order in which it first ran each. More steps of the same program do
// not change this list.
typedef struct {
    VECTOR(const Appearance *) appearances;
    uint64_t set_key, order_key;
} Sequence;

typedef struct Side {
    const char *name;
    const Job *job;
    const LogProcess *process; // NULL for the whole job
    bool has_gap;              // so the order in which it first met its problems is not known
    Usage usage;
    VECTOR(Sequence *) sequences;
    VECTOR(SideProblem *) problems; // in order of first call; read them with side_problem_at
    unsigned tf32_overrides;        // a bit for each Tf32Override that a computing call ran under
    // Calls that are whole but unreadable are not among the problems. They can only be compared by
    // a hash of their set.
    uint64_t unreadable_key;
    bool has_too_many_variants; // so that later ones were left out
    bool has_searched;          // for an algorithm, by timing them
    CutGraphs cut_graphs;
    // What `record --light` and `--tensors` add.
    bool has_recorder, has_overrides;
    ValueTrace values;

    // Set once the logs have been read.
    const Failure *other_failure; // the first that belongs to no problem, or NULL
    uint64_t uncompared_calls;    // that are unreadable
    bool has_thread_pool;         // so the order of its calls depends on timing
    VECTOR(uint32_t) versions;
    VECTOR(const Device *) devices;

    Map by_problem, sequence_by_thread;
    // Most problems have one history, one set of conditions and one variant. These hold the others.
    Map further_histories, further_conditions, further_variants;
    Arena arena;
} Side;

// Zeroed, it is empty.
typedef struct {
    VECTOR(Side *) list;
    VECTOR(Job *) jobs;
    bool by_process;
    bool outlines_attention; // as in CallValues; set it before the logs are read
    FieldStore fields;
    size_t kept_digests;
    Map side_by_process, processes_with_gaps;
} Sides;

// Each path is a side; given one path, each of its processes that made a handle, computed or
// failed. False if a log cannot be read, or there are not two sides.
bool sides_read(Sides *sides, const char *const *paths, size_t path_count, Selection *selection,
                JobProgress *on_progress, Error *error);
// Whether one side has attention from cudnn-frontend's log, and another from cuDNN's own. The two
// graphs always differ, so such sides have to be read again with `outlines_attention`.
bool sides_spell_attention_differently(const Sides *sides);
void sides_free(Sides *sides);

// NULL if the side lacks it.
static inline const SideProblem *side_problem(const Side *side, const Problem *problem) {
    paged_memory_note_use(side->arena.overflow);
    return map_get(&side->by_problem, problem->key);
}

static inline const SideProblem *side_problem_at(const Side *side, size_t index) {
    paged_memory_note_use(side->arena.overflow);
    return side->problems.items[index];
}

// Without the trials of autotuning and the calls that failed, but at least 1.
uint64_t side_problem_calls(const SideProblem *entry);

// The variant of a problem that has this key, or NULL.
Variant *side_variant(const SideProblem *entry, uint64_t key);
