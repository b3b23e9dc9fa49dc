// Builds graph API descriptors from a BackendPlan.
#pragma once

#include "replay/cudnn/library.h"
#include "replay/plan/recipe.h"
#include "replay/protocol/engine_config.h"

// A zeroed Backend but for `library` and `handle` is empty. It owns every descriptor made with it.
typedef struct {
    Library *library;
    void *handle;
    VECTOR(void *) descriptors; // starts with those of the plan, in its order
    Arena arena;                // for values that the descriptors may point to
} Backend;

// Makes and finalizes the plan's descriptors, from the first that is not made yet up to `end`.
bool backend_build(Backend *backend, const BackendPlan *plan, size_t end, Attempt *attempt);

// Makes the plan's next descriptor and leaves it to the caller to finalize. NULL on failure.
void *backend_make_next(Backend *backend, const BackendPlan *plan, Attempt *attempt);

// An execution plan for the first engine that the heuristics offer and that builds, or NULL.
void *backend_plan_by_heuristics(Backend *backend, void *graph, int64_t *engine, Attempt *attempt);

int64_t backend_engine_count(Backend *backend, void *graph);
// False also if the engine does not take the graph.
bool backend_engine_is_compiled(Backend *backend, void *graph, int64_t index);
// Adds what the heuristics offer, in the order in which frameworks try it: first the list of the
// instant mode, and then the fallback list.
void backend_list_heuristics(Backend *backend, void *graph, EngineConfigs *configs);
// NULL if it cannot be built.
void *backend_plan_by_config(Backend *backend, void *graph, const EngineConfig *config,
                             Attempt *attempt);

bool backend_workspace_size(Backend *backend, void *execution_plan, uint64_t *bytes,
                            Attempt *attempt);

// Has the bit 1 << n for each cudnnBackendNumericalNote_t n that the library gives for the plan's
// engine.
uint64_t backend_numerical_notes(Backend *backend, void *execution_plan);

// A variant pack for the recipe, with its buffers at `pointers`. NULL on failure.
void *backend_variant_pack(Backend *backend, const Recipe *recipe, void *const *pointers,
                           Attempt *attempt);

void backend_free(Backend *backend);
