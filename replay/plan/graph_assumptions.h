// What a replay has to assume about a graph, because the log or the tables do not say.
#pragma once

#include "model/computation/catalog.h"
#include "replay/plan/recipe.h"

// Adds the assumptions that the graph itself shows. Every node has to have a row. New texts are
// allocated in the arena.
void graph_assumptions_add(const Graph *graph, Arena *arena, Assumptions *assumptions);

// Only the record of cudnnBackendSetAttribute shows that a variant pack overrides shapes. That
// holds for the next graph that the thread executes. A zeroed value is empty.
typedef struct {
    Map threads; // that have overridden shapes and have not yet executed a graph
    Map calls;   // the hashes of the executions that followed an override
} ShapeOverrides;

// Takes every call of the log in turn, whether or not it is selected.
void shape_overrides_follow(ShapeOverrides *overrides, Catalog *catalog, const Call *call);
bool shape_overrides_apply(const ShapeOverrides *overrides, Catalog *catalog, const Call *call);
void shape_overrides_assume(Assumptions *assumptions);
void shape_overrides_free(ShapeOverrides *overrides);
