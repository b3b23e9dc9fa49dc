#include "replay/plan/finalize_recipe.h"

#include "replay/plan/backend_plan.h"
#include "replay/plan/graph_assumptions.h"

bool finalize_has_graph(const Graph *tree, const Graph *earlier) {
    if (tree->node_count != earlier->node_count) {
        return false;
    }
    for (size_t i = 0; i < tree->tensor_count; i++) {
        const GraphTensor *other = graph_tensor(earlier, tree->tensors[i]->uid);
        if (other == NULL ||
            tensor_hash(0, &other->shape) != tensor_hash(0, &tree->tensors[i]->shape)) {
            return false;
        }
    }
    return true;
}

static const Graph *earlier_graph(RecipeStore *store) {
    return store->last_graph != NULL
               ? call_values_decode(store->last_graph, &(AddressList){0}, &store->scratch).graph
               : NULL;
}

static bool choose_graph(RecipeStore *store, const CallValues *values, Recipe *recipe, Graph *graph,
                         Error *error) {
    const Graph *earlier = earlier_graph(store);
    if (values->descriptor_type == API_BACKEND_ENGINEHEUR_DESCRIPTOR) {
        assumptions_add(&recipe->assumptions,
                        "the heuristics' graph and mode are not logged; the graph that the thread "
                        "finalized last and the default mode were used");
        if (earlier == NULL) {
            return FAIL(error,
                        "the graph that the heuristics were asked about is not in the log or "
                        "the selection");
        }
        *graph = *earlier;
        return true;
    }
    if (values->graph == NULL) {
        return FAIL(error, "%s", values->unreadable);
    }
    bool has_engine = values->descriptor_type == API_BACKEND_EXECUTION_PLAN_DESCRIPTOR ||
                      values->descriptor_type == API_BACKEND_ENGINECFG_DESCRIPTOR ||
                      values->descriptor_type == API_BACKEND_ENGINE_DESCRIPTOR;
    bool earlier_says_more = has_engine && !values->graph->from_json && earlier != NULL &&
                             finalize_has_graph(values->graph, earlier);
    *graph = earlier_says_more ? *earlier : *values->graph;
    graph->engine = values->graph->engine;
    return true;
}

bool finalize_recipe_read(RecipeStore *store, const CallValues *values, Recipe *recipe,
                          Error *error) {
    int64_t type = values->descriptor_type;
    Graph graph;
    BackendPlan *plan = &recipe->backend;
    if (!choose_graph(store, values, recipe, &graph, error) ||
        !backend_plan_build(&graph, type == API_BACKEND_ENGINEHEUR_DESCRIPTOR, &store->lasting,
                            plan, error)) {
        return false;
    }
    graph_assumptions_add(&graph, &store->lasting, &recipe->assumptions);
    // The plan ends at the descriptor in question.
    while (plan->count > 0 && plan->descriptors[plan->count - 1].type != type) {
        plan->count--;
    }
    return plan->count > 0 ||
           FAIL(error, "%s",
                plan->engine_problem != NULL ? plan->engine_problem
                                             : "its descriptor cannot be rebuilt");
}
