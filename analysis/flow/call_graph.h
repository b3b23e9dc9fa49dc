// The calls of a selection with repeats folded, and the data that seems to flow between them.
#pragma once

#include "model/job/job.h"

enum { MOST_NESTED_FUNCTIONS = 8 };

// All the computing calls of one operation, or all the other calls of one function.
typedef struct {
    size_t index;
    const Operation *operation; // or NULL
    CallPlace first;
    uint64_t count;
    struct {
        const Function *function;
        uint64_t count;
    } nested[MOST_NESTED_FUNCTIONS];
    size_t nested_count;
} CallNode;

// A call read a buffer of the address and size that an earlier one had written.
typedef struct {
    const CallNode *from, *to;
    const char *written, *read; // the buffer's names
} Flow;

// Zeroed, it is empty.
typedef struct {
    VECTOR(CallNode *) nodes; // in order of first call
    VECTOR(Flow *) flows;
    uint64_t computing_calls;
    Call first_computing; // a copy

    Map node_by_key, flow_by_key, writers;
    Arena arena, writer_arena;
} CallGraph;

void call_graph_add(CallGraph *graph, const Call *call, Catalog *catalog);
// The node that a failure's call went into, or NULL.
const CallNode *call_graph_node_of(const CallGraph *graph, const Failure *failure);
void call_graph_free(CallGraph *graph);
