// Adds to a Graph while it is read, from its JSON or from its text tree.
#pragma once

#include "model/graph/graph.h"

typedef struct {
    Graph *graph;
    Arena *arena; // holds everything that the graph points to
    Error *error;
    size_t node_room, tensor_room;
} GraphBuilder;

// Makes room for this many nodes and tensors in all, so that the arrays need not grow.
void graph_reserve(GraphBuilder *builder, size_t nodes, size_t tensors);

// The node moves when another is added; its `values` stay where they are. NULL past the limit.
GraphNode *graph_add_node(GraphBuilder *builder, Slice logged_type, Nesting nesting);
// The graph must not have a tensor with that uid yet. NULL past the limit.
GraphTensor *graph_add_tensor(GraphBuilder *builder, const GraphTensor *tensor);

// For a table of the names that a reader knows.
#define NAME(text)                                                                                 \
    { (text), sizeof(text) - 1 }

// The index of `name` in the table, or `count` if it is not there.
static inline size_t name_index(Slice name, const Slice *names, size_t count) {
    size_t index = 0;
    while (index < count && !slice_same(name, names[index])) {
        index++;
    }
    return index;
}

// Copies the name and the value into the arena. A name that the list has already is left out.
void unknown_attribute_add(const UnknownAttribute **list, Arena *arena, Slice name, Slice value,
                           bool from_json);
