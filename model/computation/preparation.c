#include "model/computation/preparation.h"

#include "model/computation/describe_graph.h"
#include "model/computation/description.h"

bool call_may_prepare(const Call *call) {
    const Function *function = call->place.function;
    const ApiFunction *row = function->row;
    if (!call_has_arguments(call) || function->destroys_descriptor) {
        return false;
    }
    if (function->class != CALL_SETUP) {
        return function_may_probe(function);
    }
    return row == NULL ||
           (row->reissue != REISSUE_CREATE_HANDLE && row->reissue != REISSUE_DESTROY_HANDLE &&
            !slice_ends_with(slice_of(function->name), "Stream"));
}

static bool is_named(const char *name, const ApiFunction *row) {
    return name != NULL && strcmp(name, row->name) == 0;
}

// Whether `helper` ranks the algorithms of `computing`, tries them, or gives the size of a buffer.
static bool serves(const ApiFunction *helper, const ApiFunction *computing) {
    bool found =
        is_named(helper->nests.functions, computing) ||
        (computing->algorithms != NULL && is_named(computing->algorithms->ranking, helper));
    for (size_t i = 0; i < computing->argument_count; i++) {
        found |= is_named(computing->arguments[i].query, helper);
    }
    return found;
}

static const char *kind_served_by(const ApiFunction *helper) {
    const ApiFunction *row = NULL;
    for (size_t i = 0; helper != NULL && (row = api_function_at(i)) != NULL; i++) {
        if (row->class == CALL_COMPUTE && serves(helper, row)) {
            return row->kind;
        }
    }
    return "convolution";
}

// One operation of a graph is finalized before the others are known. It stands for the whole only
// if it was refused, since the graph is then never built.
static bool has_own_graph(const Call *call, const CallValues *values) {
    int64_t type = values->descriptor_type;
    return values->graph != NULL && values->graph->node_count > 0 &&
           (call_failed(call) || type == API_BACKEND_OPERATIONGRAPH_DESCRIPTOR ||
            type == API_BACKEND_ENGINE_DESCRIPTOR || type == API_BACKEND_ENGINECFG_DESCRIPTOR ||
            type == API_BACKEND_ENGINEHEUR_DESCRIPTOR ||
            type == API_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
}

bool preparation_format(Text *text, const Call *call, const Computation *computation) {
    const CallValues *values = &computation->values;
    Arena arena = {0};
    Problem problem = {0};
    if (has_own_graph(call, values)) {
        problem = describe_graph(values, computation->convolution, &arena);
    } else if (values->graph == NULL && computation->convolution != NULL) {
        Description description = {.arena = &arena};
        description_add_convolution(&description, computation->convolution);
        problem = description_finish(&description, kind_served_by(values->function->row));
    }
    if (problem.is_readable) {
        problem_format(text, &problem);
    }
    arena_free(&arena);
    return problem.is_readable;
}
