// Reads an operation graph and its engine from the text tree of a record.
#pragma once

#include "model/graph/graph.h"

typedef enum {
    TREE_WHOLE,
    // Only what the JSON of the same graph may lack: the order of the operations, their uids and
    // pointwise modes, the
    // values of by-value tensors, and the attributes that only the tree has or that are unknown.
    TREE_OUTLINE,
} TreeDetail;

// Adds to an empty graph. What was read before a failure stays in it.
bool graph_read_tree(const Field *operation_graph, TreeDetail detail, Arena *arena, Graph *graph,
                     Error *error);
// Makes a graph of one tensor or one operation.
bool graph_read_piece(const Field *descriptor, Arena *arena, Graph *graph, Error *error);

// Keeps every field of `block` but `child` as an unknown attribute of the engine. It is for the
// blocks round an engine, which have no field of their own that is known.
void engine_read_wrapper(const Field *block, const char *child, Arena *arena, Engine *engine);
// Reads engine_id, knobs and notes from the children of `parent`.
void engine_read(const Field *parent, Arena *arena, Engine *engine);
