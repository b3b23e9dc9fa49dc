// What a replay has to assume about a graph, because the log or the tables do not say.
#pragma once

#include "replay/plan/recipe.h"

// Adds the assumptions that the graph itself shows. Every node has to have a row. New texts are
// allocated in the arena.
void graph_assumptions_add(const Graph *graph, Arena *arena, Assumptions *assumptions);

// The threads that have overridden shapes in a variant pack and have not yet executed a graph.
// Only the record of cudnnBackendSetAttribute shows that. A zeroed value is empty.
typedef struct {
    Map threads;
} ShapeOverrides;

// Takes every call in turn. True for the first graph that a thread executes after an override.
bool shape_overrides_follow(ShapeOverrides *overrides, const Call *call);
void shape_overrides_assume(Assumptions *assumptions);
void shape_overrides_free(ShapeOverrides *overrides);
