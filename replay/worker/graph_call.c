#include "replay/worker/graph_call.h"

#include <cuda_runtime_api.h>

static void drop_cache(Executor *executor) {
    Map *cache = &executor->execution_plans;
    batch_wait(&executor->batch);
    for (size_t i = 0; i < cache->capacity; i++) {
        ExecutionPlan *built = cache->slots[i].value;
        if (built != NULL) {
            execution_plan_free(built);
        }
    }
    map_free(cache);
}

static bool build_plan(Submission *submission, const PlanRequest *request) {
    Executor *executor = submission->executor;
    if (!submission_provide_own_handle(submission)) {
        return false;
    }
    // If an earlier call broke the context, that must not be cached as a plan that cannot be built.
    batch_wait(&executor->batch);
    submission->prepared = execution_plan_build(&executor->library, executor->own_handle, request);
    return true;
}

// The plan of a trial is not cached.
static bool provide_plan(Submission *submission, bool may_change_engine) {
    Executor *executor = submission->executor;
    const Recipe *recipe = submission->recipe;
    Trial *trial = submission->trial;
    if (trial != NULL) {
        submission->prepared = trial->plan;
        trial->plan = NULL;
        return submission->prepared != NULL ||
               build_plan(submission, &(PlanRequest){recipe, .config = trial->config});
    }
    bool failed = submission->call->step->logged->failed;
    uint64_t key = hash_number(recipe->backend.key, (uint64_t)may_change_engine * 2 + failed);
    submission->prepared = map_get(&executor->execution_plans, key);
    if (submission->prepared != NULL) {
        return true;
    }
    if (executor->execution_plans.count >= MOST_CACHED) {
        drop_cache(executor);
    }
    if (!build_plan(submission, &(PlanRequest){recipe, NULL, failed, may_change_engine})) {
        return false;
    }
    map_put(&executor->execution_plans, key, submission->prepared);
    return true;
}

static bool prepare(Submission *submission, bool may_change_engine) {
    submission->descriptors.library = &submission->executor->library;
    if (!provide_plan(submission, may_change_engine)) {
        return false;
    }
    const ExecutionPlan *built = submission->prepared;
    submission->notes = built->notes;
    if (built->plan == NULL) {
        *submission->attempt = built->refusal;
    } else if (built->adaptation.size > 0) {
        submission_adapted(submission, text_string(&built->adaptation));
        submission->has_other_engine = true;
    }
    return built->plan != NULL;
}

// A plan tells its workspace for the declared shapes, and overriding ones may need more.
static uint64_t workspace_bytes(Submission *submission, size_t buffer) {
    const Recipe *recipe = submission->recipe;
    uint64_t planned = ((const ExecutionPlan *)submission->prepared)->workspace;
    uint64_t recorded = recipe->override_count > 0 ? recipe->buffers[buffer].bytes : 0;
    return planned > recorded ? planned : recorded;
}

static int call_with_plan(const Submission *submission, const char *name) {
    AnyFunction function = library_function(&submission->executor->library, name);
    void *plan = ((const ExecutionPlan *)submission->prepared)->plan;
    return submission->cuda_graph == NULL
               ? ((int (*)(void *, void *, void *))function)(submission->handle, plan,
                                                             submission->argument)
               : ((int (*)(void *, void *, void *, void *))function)(
                     submission->handle, plan, submission->argument, submission->cuda_graph);
}

static void release_cuda_graph(Submission *submission) {
    if (submission->cuda_executable != NULL) {
        cudaGraphExecDestroy(submission->cuda_executable);
    }
    if (submission->cuda_graph != NULL) {
        cudaGraphDestroy(submission->cuda_graph);
    }
    submission->cuda_executable = submission->cuda_graph = NULL;
}

// A call that updates a CUDA graph needs one that has been populated.
static bool make_cuda_graph(Submission *submission) {
    static const char populate[] = "cudnnBackendPopulateCudaGraph";
    cudaGraph_t graph = NULL;
    release_cuda_graph(submission);
    cudaError_t error = cudaGraphCreate(&graph, 0);
    if (error != cudaSuccess) {
        return attempt_end(submission->attempt, ATTEMPT_NOT_MADE,
                           "its CUDA graph cannot be made: %s", cudaGetErrorString(error));
    }
    submission->cuda_graph = graph;
    return (submission->recipe->function->flags & FUNCTION_UPDATES_CUDA_GRAPH) == 0 ||
           library_check(&submission->executor->library, call_with_plan(submission, populate),
                         populate, "the graph to update", submission->attempt);
}

// Only an empty CUDA graph can be populated, so each round gets a new one.
static bool bind(Submission *submission) {
    if (submission->argument == NULL) {
        submission->argument =
            backend_variant_pack(&submission->descriptors, submission->recipe,
                                 submission->buffers->pointers.items, submission->attempt);
    }
    submission->is_bound = (submission->recipe->function->flags & FUNCTION_USES_CUDA_GRAPH) == 0;
    return submission->argument != NULL && (submission->is_bound || make_cuda_graph(submission));
}

static int run(void *context) {
    const Submission *submission = context;
    return call_with_plan(submission, submission->recipe->function->name);
}

int graph_call_launch_again(void *context) {
    const Submission *submission = context;
    return (int)cudaGraphLaunch(submission->cuda_executable, submission->buffers->stream);
}

// The program's own launch of the CUDA graph is not in the log, but it is what the call is for.
bool graph_call_launch(Submission *submission) {
    cudaGraphExec_t executable = NULL;
    cudaError_t error = cudaGraphInstantiate(&executable, submission->cuda_graph, 0);
    if (error == cudaSuccess) {
        submission->cuda_executable = executable;
        error = (cudaError_t)graph_call_launch_again(submission);
        batch_wait(&submission->executor->batch);
    }
    return error == cudaSuccess ||
           attempt_end(submission->attempt, ATTEMPT_FAULT, "its CUDA graph cannot be launched: %s",
                       cudaGetErrorString(error));
}

static void finish(Submission *submission) {
    release_cuda_graph(submission);
    backend_free(&submission->descriptors);
    if (submission->trial != NULL && submission->prepared != NULL) {
        batch_wait(&submission->executor->batch);
        execution_plan_free(submission->prepared);
    }
}

const CallKind graph_call = {prepare, workspace_bytes, bind, run, finish};

static bool begin_descriptors(Submission *submission) {
    Executor *executor = submission->executor;
    bool has_handle = submission_provide_own_handle(submission);
    submission->descriptors =
        (Backend){.library = &executor->library, .handle = executor->own_handle};
    return has_handle;
}

static bool prepare_finalize(Submission *submission, bool may_change_engine) {
    (void)may_change_engine;
    const BackendPlan *planned = &submission->recipe->backend;
    if (!begin_descriptors(submission)) {
        return false;
    }
    if (backend_build(&submission->descriptors, planned, planned->count - 1, submission->attempt)) {
        submission->argument =
            backend_make_next(&submission->descriptors, planned, submission->attempt);
    }
    if (submission->argument == NULL) {
        submission->attempt->kind = ATTEMPT_NOT_MADE;
    }
    return submission->argument != NULL;
}

static int run_finalize(void *context) {
    const Submission *submission = context;
    AnyFunction finalize =
        library_function(&submission->executor->library, submission->recipe->function->name);
    return ((int (*)(void *))finalize)(submission->argument);
}

const CallKind finalize_call = {prepare_finalize, .run = run_finalize, .finish = finish};
