// Reads a graph in the JSON of cudnn-frontend. Version 1.0 refers to tensors by name, and 2.0 by
// uid.
#pragma once

#include "model/sources/frontend_tensors.h"

typedef struct {
    // If the frontend expands the graph into other operations for cuDNN, as it does for attention,
    // `unreadable` says so and the graph is only a description.
    CallValues values;
    const char **names; // that the program gave to the graph's tensors; each may be empty
    uint32_t version;   // of cuDNN, or 0
} FrontendGraph;

// The result lives in the arena, and does not point into the JSON or into `created`.
bool frontend_graph_read(Slice json, CreatedTensors created, Arena *arena, FrontendGraph *graph,
                         Error *error);
