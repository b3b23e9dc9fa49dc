// The distinct operations of some calls, and which of them autotuning only tried.
#pragma once

#include "model/job/job.h"

enum { LAST_CALLS_OF_THREAD = 3 };

typedef struct {
    const Operation *operation;
    CallPlace first;
    uint64_t count;
    bool used; // false for a choice that autotuning tried and dropped; set by usage_finish
    // The ends of three runs, counted in computing calls: the last in which this was the only
    // choice, the last in which it was one of two without autotuning, and the last autotuning run
    // whose final call had this choice.
    uint64_t ran_alone, ran_in_pair, ended_tuning;
} OperationUse;

// A run is a series of calls of one thread that all compute the same problem.
typedef struct {
    OperationUse *first, *second, *latest; // the first two choices, and that of the last call
    uint64_t first_calls;                  // before the second choice appeared
    uint64_t second_calls;
    uint64_t last_call; // counted in the computing calls of all threads
    bool first_is_new;  // it had not been called before this run
    bool has_third_choice;
} Run;

typedef struct {
    Run run;
    CallPlace last_calls[LAST_CALLS_OF_THREAD]; // oldest first
    size_t last_call_count;
} ThreadUsage;

// Zeroed, it is empty.
typedef struct {
    VECTOR(OperationUse *) operations; // in order of first call; read them with usage_operation
    VECTOR(ThreadUsage *) threads;     // that compute, in order of first call
    uint64_t calls;
    Map by_operation, by_thread;
    Arena arena;
} Usage;

// For a call for which call_computes holds. The usage has to be freed before the catalog.
const OperationUse *usage_add(Usage *usage, const Call *call, Catalog *catalog);
// Whether the thread's latest calls have turned out to be autotuning.
bool usage_is_autotuning(const Usage *usage, const LogThread *thread);
void usage_finish(Usage *usage, const Failures *failures);
void usage_free(Usage *usage);

// This keeps a loop over very many operations within bounded memory.
static inline OperationUse *usage_operation(const Usage *usage, size_t index) {
    paged_memory_note_use(usage->arena.overflow);
    return usage->operations.items[index];
}
