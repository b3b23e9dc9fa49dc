// The recipe of a cudnnBackendFinalize that failed in the log.
#include "model/graph/graph_reader.h"
#include "replay/plan/backend_plan.h"

// The graph that the thread finalized last has JSON, which says more than a tree. It counts only if
// it is the same graph.
static bool is_same_graph(const Graph *tree, const Graph *earlier) {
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

static bool read_earlier_graph(RecipeStore *store, Graph *graph) {
    const Call *call = store->last_graph;
    Error ignored;
    return call != NULL &&
           graph_read_from(call, field_first(&call_parse_arguments(call, &store->scratch)->root),
                           NULL, &store->scratch, graph, &ignored);
}

static bool read_engine_graph(RecipeStore *store, const Call *call, const Field *engine,
                              Graph *graph, Error *error) {
    Graph earlier;
    if (!graph_read_from(call, field_child(engine, "opGraph"), engine, &store->scratch, graph,
                         error)) {
        return false;
    }
    if (!graph->from_json && read_earlier_graph(store, &earlier) &&
        is_same_graph(graph, &earlier)) {
        earlier.engine = graph->engine;
        *graph = earlier;
    }
    return true;
}

static bool read_descriptor(RecipeStore *store, const Call *call, const Field *descriptor,
                            int64_t type, Recipe *recipe, Graph *graph, Error *error) {
    Arena *arena = &store->scratch;
    *graph = (Graph){0};
    if (type == API_BACKEND_ENGINEHEUR_DESCRIPTOR) {
        recipe_assume(store, recipe,
                      "the heuristics' graph and mode are not logged; the graph that the thread "
                      "finalized last and the default mode were used");
        return read_earlier_graph(store, graph) ||
               FAIL(error, "the graph that the heuristics were asked about is not in the log or "
                           "the selection");
    }
    if (descriptor->kind != FIELD_BLOCK) {
        return FAIL(error, "this cuDNN does not log the contents of its %.*s",
                    SLICE_ARGS(descriptor->type));
    }
    switch (type) {
    case API_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
        return read_engine_graph(store, call, field_at(descriptor, "engcfg.engine"), graph, error);
    case API_BACKEND_ENGINECFG_DESCRIPTOR:
        return read_engine_graph(store, call, field_child(descriptor, "engine"), graph, error);
    case API_BACKEND_ENGINE_DESCRIPTOR:
        return read_engine_graph(store, call, descriptor, graph, error);
    case API_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
        return graph_read_from(call, descriptor, NULL, arena, graph, error);
    default:
        return (!call->parts.items[0].cut || FAIL(error, "its record is cut short")) &&
               graph_read_piece(descriptor, arena, graph, error);
    }
}

bool recipe_read_finalize(RecipeStore *store, const Call *call, Recipe *recipe, Error *error) {
    const Field *descriptor = field_first(&call_parse_arguments(call, &store->scratch)->root);
    int64_t type = 0;
    if (descriptor == NULL || !api_constant(descriptor->type, &type)) {
        return FAIL(error, "the log does not hold its descriptor");
    }
    Graph graph;
    BackendPlan *plan = &recipe->backend;
    if (!read_descriptor(store, call, descriptor, type, recipe, &graph, error) ||
        !backend_plan_build(&graph, type == API_BACKEND_ENGINEHEUR_DESCRIPTOR, &store->lasting,
                            plan, error)) {
        return false;
    }
    // The plan ends at the descriptor in question.
    while (plan->count > 0 && plan->descriptors[plan->count - 1].type != type) {
        plan->count--;
    }
    return plan->count > 0 ||
           FAIL(error, "%s",
                plan->engine_problem != NULL ? plan->engine_problem
                                             : "its descriptor cannot be rebuilt");
}
