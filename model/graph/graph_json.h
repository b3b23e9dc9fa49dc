// Reads an operation graph and its engine from the JSON of a *Visualize record.
#pragma once

#include "model/graph/graph.h"

// Adds to an empty graph, which may have an engine. What the JSON says of the engine replaces that.
bool graph_read_json(Slice json, Arena *arena, Graph *graph, Error *error);
