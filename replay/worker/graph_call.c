// Reissues the calls of the graph API.
#include <cuda_runtime_api.h>
#include <inttypes.h>

#include "replay/cudnn/backend.h"
#include "replay/worker/executor.h"

typedef struct {
    Backend backend;
    void *plan;      // NULL if it cannot be built
    Attempt refusal; // then, why
    Text adaptation;
    uint64_t workspace;
} ExecutionPlan;

static void execution_plan_free(ExecutionPlan *built) {
    backend_free(&built->backend);
    text_free(&built->adaptation);
}

static void drop_cache(Executor *executor) {
    Map *cache = &executor->execution_plans;
    batch_wait(&executor->batch);
    for (size_t i = 0; i < cache->capacity; i++) {
        ExecutionPlan *built = cache->slots[i].value;
        if (built != NULL) {
            execution_plan_free(built);
            free(built);
        }
    }
    map_free(cache);
}

static void fall_back(ExecutionPlan *built, const BackendPlan *planned) {
    Attempt ignored = {0};
    int64_t engine = -1;
    built->plan = backend_plan_by_heuristics(
        &built->backend, built->backend.descriptors.items[planned->graph_index], &engine, &ignored);
    if (built->plan == NULL) {
        attempt_end(&built->refusal, built->refusal.kind,
                    "%s, and the heuristics offer no other engine", built->refusal.detail);
        return;
    }
    text_printf(&built->adaptation,
                "%s; engine %" PRId64 ", the heuristics' first choice, was used",
                built->refusal.detail, engine);
}

static void build(const Issue *issue, ExecutionPlan *built) {
    const BackendPlan *planned = &issue->recipe->backend;
    Attempt *refusal = &built->refusal;
    if (!backend_build(&built->backend, planned, planned->graph_index + 1, refusal)) {
        // The logged library took this graph, and the call itself was never made here.
        refusal->kind = ATTEMPT_NOT_MADE;
        return;
    }
    bool may_change_engine = issue->may_adapt;
    if (issue->trial != NULL && issue->trial->engine != LOGGED_ENGINE) {
        built->plan = backend_plan_by_engine(&built->backend,
                                             built->backend.descriptors.items[planned->graph_index],
                                             issue->trial->engine, refusal);
    } else if (planned->engine_problem != NULL) {
        attempt_end(refusal, ATTEMPT_NOT_MADE, "%s", planned->engine_problem);
        may_change_engine = !issue->executor->options->strict;
    } else if (backend_build(&built->backend, planned, planned->count, refusal)) {
        built->plan = built->backend.descriptors.items[planned->count - 1];
    } else {
        attempt_end(refusal, ATTEMPT_REFUSED,
                    "engine %" PRId64 " cannot be built here with the logged knobs: %s",
                    planned->engine, refusal->detail);
    }
    if (built->plan == NULL && issue->step->logged->failed && issue->trial == NULL) {
        attempt_end(refusal, ATTEMPT_NOT_MADE,
                    "%s; another engine would not be the call that failed", refusal->detail);
    } else if (built->plan == NULL && may_change_engine) {
        fall_back(built, planned);
    }
    if (built->plan != NULL &&
        !backend_workspace_size(&built->backend, built->plan, &built->workspace, refusal)) {
        built->plan = NULL;
    }
}

static const ExecutionPlan *execution_plan_for(Issue *issue) {
    Executor *executor = issue->executor;
    uint64_t key = hash_number(issue->recipe->backend.key,
                               (uint64_t)issue->may_adapt * 2 + issue->step->logged->failed);
    ExecutionPlan *built = map_get(&executor->execution_plans, key);
    if (built != NULL) {
        return built;
    }
    if (!issue_provide_own_handle(issue)) {
        return NULL;
    }
    if (executor->execution_plans.count >= MOST_CACHED) {
        drop_cache(executor);
    }
    // A context that an earlier call broke would be remembered here as a plan that cannot be built.
    batch_wait(&executor->batch);
    built = memory_zeroed(1, sizeof *built);
    built->backend = (Backend){.library = &executor->library, .handle = executor->own_handle};
    build(issue, built);
    map_put(&executor->execution_plans, key, built);
    return built;
}

static void size_workspace(Issue *issue, const ExecutionPlan *built) {
    Placement *workspace = &issue->buffers.placements.items[issue->recipe->buffer_count - 1];
    workspace->bytes = built->workspace;
    if (!workspace->is_null || built->workspace == 0) {
        return;
    }
    if ((issue->may_adapt && !issue->step->logged->failed) || issue->adapted ||
        issue->trial != NULL) {
        Text message = {0};
        text_printf(&message, "its plan needs a workspace of %s bytes here and had none in the log",
                    figure_count(built->workspace).text);
        issue_adapted(issue, text_string(&message));
        text_free(&message);
        workspace->is_null = false;
    } else {
        issue->attempt->short_of_workspace = true;
    }
}

typedef int GraphFunction(void *handle, void *plan, void *pack, cudaGraph_t graph);

// The program's own launch of the CUDA graph is not in the log, but it is what the call is for.
static bool launch_cuda_graph(Issue *issue, cudaGraph_t graph) {
    cudaGraphExec_t executable = NULL;
    cudaError_t error = cudaGraphInstantiate(&executable, graph, 0);
    if (error == cudaSuccess) {
        error = cudaGraphLaunch(executable, issue->buffers.stream);
        batch_wait(&issue->executor->batch);
        cudaGraphExecDestroy(executable);
    }
    return error == cudaSuccess ||
           attempt_end(issue->attempt, ATTEMPT_FAULT, "its CUDA graph cannot be launched: %s",
                       cudaGetErrorString(error));
}

static bool fill_cuda_graph(Issue *issue, void *handle, void *plan, void *pack) {
    Library *library = &issue->executor->library;
    const char *name = issue->recipe->function->name;
    GraphFunction *logged = (GraphFunction *)library_function(library, name);
    GraphFunction *populate =
        (GraphFunction *)library_function(library, "cudnnBackendPopulateCudaGraph");
    cudaGraph_t graph = NULL;
    cudaError_t error = cudaGraphCreate(&graph, 0);
    if (error != cudaSuccess) {
        return attempt_end(issue->attempt, ATTEMPT_NOT_MADE, "its CUDA graph cannot be made: %s",
                           cudaGetErrorString(error));
    }
    bool succeeded =
        logged == populate ||
        library_check(library, populate(handle, plan, pack, graph), "cudnnBackendPopulateCudaGraph",
                      "the graph to update", issue->attempt);
    if (succeeded) {
        issue_begin_call(issue);
        int status = logged(handle, plan, pack, graph);
        succeeded =
            (status != 0 || launch_cuda_graph(issue, graph)) && issue_end_call(issue, status);
    }
    cudaGraphDestroy(graph);
    return succeeded;
}

typedef struct {
    int (*execute)(void *handle, void *plan, void *pack);
    void *handle, *plan, *pack;
} Execution;

static int run_execution(void *context) {
    const Execution *execution = context;
    return execution->execute(execution->handle, execution->plan, execution->pack);
}

static bool run_with_pack(Issue *issue, void *plan, void *pack) {
    void *handle = issue->handle != NULL ? issue->handle->handle : NULL;
    const char *name = issue->recipe->function->name;
    if (strcmp(name, "cudnnBackendExecute") != 0) {
        return fill_cuda_graph(issue, handle, plan, pack);
    }
    AnyFunction execute = library_function(&issue->executor->library, name);
    Execution execution = {(int (*)(void *, void *, void *))execute, handle, plan, pack};
    return issue_make_call(issue, (Launch){run_execution, &execution});
}

static bool execute_plan(Issue *issue, const ExecutionPlan *built) {
    if (built->plan == NULL) {
        *issue->attempt = built->refusal;
        return false;
    }
    if (built->adaptation.size > 0) {
        issue_adapted(issue, text_string(&built->adaptation));
    }
    size_workspace(issue, built);
    if (!issue_provide_buffers(issue)) {
        return false;
    }
    Backend packs = {.library = &issue->executor->library};
    void *pack =
        backend_variant_pack(&packs, issue->recipe, issue->buffers.pointers.items, issue->attempt);
    bool succeeded = pack != NULL && run_with_pack(issue, built->plan, pack);
    backend_free(&packs);
    return succeeded;
}

bool issue_graph_call(Issue *issue) {
    Executor *executor = issue->executor;
    if (issue->trial == NULL) {
        const ExecutionPlan *built = execution_plan_for(issue);
        return built != NULL && execute_plan(issue, built);
    }
    ExecutionPlan built = {
        .backend = {.library = &executor->library, .handle = executor->own_handle}};
    build(issue, &built);
    bool succeeded = execute_plan(issue, &built);
    batch_wait(&executor->batch);
    execution_plan_free(&built);
    return succeeded;
}

int64_t graph_engine_count(Issue *issue) {
    const BackendPlan *planned = &issue->recipe->backend;
    if (!issue_provide_own_handle(issue)) {
        return 0;
    }
    Backend backend = {.library = &issue->executor->library, .handle = issue->executor->own_handle};
    int64_t count =
        backend_build(&backend, planned, planned->graph_index + 1, issue->attempt)
            ? backend_engine_count(&backend, backend.descriptors.items[planned->graph_index])
            : 0;
    backend_free(&backend);
    return count;
}

bool issue_finalize(Issue *issue) {
    Executor *executor = issue->executor;
    const BackendPlan *planned = &issue->recipe->backend;
    if (!issue_provide_own_handle(issue)) {
        return false;
    }
    Backend backend = {.library = &executor->library, .handle = executor->own_handle};
    void *descriptor = backend_build(&backend, planned, planned->count - 1, issue->attempt)
                           ? backend_make_next(&backend, planned, issue->attempt)
                           : NULL;
    bool succeeded = false;
    if (descriptor != NULL) {
        AnyFunction finalize = library_function(&executor->library, "cudnnBackendFinalize");
        issue_begin_call(issue);
        succeeded = issue_end_call(issue, ((int (*)(void *))finalize)(descriptor));
    } else {
        issue->attempt->kind = ATTEMPT_NOT_MADE;
    }
    backend_free(&backend);
    return succeeded;
}
