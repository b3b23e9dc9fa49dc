#include "replay/worker/graph_call.h"

#include <cuda_runtime_api.h>
#include <inttypes.h>

typedef struct {
    Backend backend;
    void *plan;      // NULL if it cannot be built
    Attempt refusal; // then, why
    Text adaptation;
    uint64_t workspace;
    RefNotes notes;
} ExecutionPlan;

static void execution_plan_free(ExecutionPlan *built) {
    backend_free(&built->backend);
    text_free(&built->adaptation);
    free(built);
}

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

static void fall_back(ExecutionPlan *built, const BackendPlan *planned, bool is_reported_failure) {
    Attempt ignored = {0};
    int64_t engine = -1;
    built->plan = backend_plan_by_heuristics(
        &built->backend, built->backend.descriptors.items[planned->graph_index], &engine, &ignored);
    if (built->plan == NULL && is_reported_failure) {
        attempt_end(&built->refusal, ATTEMPT_REFUSED,
                    "the heuristics offer no engine for its graph");
        built->refusal.found_no_engine = true;
        return;
    }
    if (built->plan == NULL) {
        attempt_end(&built->refusal, built->refusal.kind,
                    "%s, and the heuristics offer no other engine", built->refusal.detail);
        return;
    }
    text_printf(&built->adaptation,
                "%s; engine %" PRId64 ", the heuristics' first choice, was used",
                built->refusal.detail, engine);
}

static RefNotes notes_of(ExecutionPlan *built) {
    uint64_t notes = backend_numerical_notes(&built->backend, built->plan);
    return (RefNotes){
        notes != 0,
        (notes & (1U << API_NUMERICAL_NOTE_FFT | 1U << API_NUMERICAL_NOTE_WINOGRAD)) != 0,
        (notes & 1U << API_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) != 0};
}

static void build(const Submission *submission, bool may_change_engine, ExecutionPlan *built) {
    const BackendPlan *planned = &submission->recipe->backend;
    Attempt *refusal = &built->refusal;
    bool failed = submission->call->step->logged->failed;
    // A message may be about just that: a graph that cuDNN refused, or had no engine for.
    bool is_reported_failure = failed && submission->recipe->from_message;
    if (!backend_build(&built->backend, planned, planned->graph_index + 1, refusal)) {
        // The logged library took this graph, and the call itself was never made here.
        refusal->kind = is_reported_failure ? refusal->kind : ATTEMPT_NOT_MADE;
        return;
    }
    if (submission->trial != NULL && submission->trial->engine != LOGGED_ENGINE) {
        built->plan = backend_plan_by_engine(&built->backend,
                                             built->backend.descriptors.items[planned->graph_index],
                                             submission->trial->engine, refusal);
    } else if (planned->engine_problem != NULL) {
        attempt_end(refusal, ATTEMPT_NOT_MADE, "%s", planned->engine_problem);
    } else if (backend_build(&built->backend, planned, planned->count, refusal)) {
        built->plan = built->backend.descriptors.items[planned->count - 1];
    } else {
        attempt_end(refusal, ATTEMPT_REFUSED,
                    "engine %" PRId64 " cannot be built here with the logged knobs: %s",
                    planned->engine, refusal->detail);
    }
    if (built->plan == NULL && failed && !may_change_engine && submission->trial == NULL) {
        attempt_end(refusal, ATTEMPT_NOT_MADE,
                    "%s; another engine would not be the call that failed", refusal->detail);
    } else if (built->plan == NULL && may_change_engine) {
        fall_back(built, planned, is_reported_failure);
    }
    if (built->plan != NULL &&
        !backend_workspace_size(&built->backend, built->plan, &built->workspace, refusal)) {
        built->plan = NULL;
    }
    if (built->plan != NULL && submission->recipe->checks != NULL) {
        built->notes = notes_of(built);
    }
}

// The plan of a trial is not cached.
static bool provide_plan(Submission *submission, bool may_change_engine) {
    Executor *executor = submission->executor;
    uint64_t key =
        hash_number(submission->recipe->backend.key,
                    (uint64_t)may_change_engine * 2 + submission->call->step->logged->failed);
    submission->prepared =
        submission->trial == NULL ? map_get(&executor->execution_plans, key) : NULL;
    if (submission->prepared != NULL) {
        return true;
    }
    if (!submission_provide_own_handle(submission)) {
        return false;
    }
    if (executor->execution_plans.count >= MOST_CACHED) {
        drop_cache(executor);
    }
    // If an earlier call broke the context, that must not be cached as a plan that cannot be built.
    batch_wait(&executor->batch);
    ExecutionPlan *built = submission->prepared = memory_zeroed(1, sizeof *built);
    built->backend = (Backend){.library = &executor->library, .handle = executor->own_handle};
    build(submission, may_change_engine, built);
    if (submission->trial == NULL) {
        map_put(&executor->execution_plans, key, built);
    }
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

int64_t graph_engine_count(Executor *executor, const Recipe *recipe) {
    const BackendPlan *planned = &recipe->backend;
    Submission submission = {executor, .attempt = &(Attempt){0}};
    Backend *backend = &submission.descriptors;
    int64_t count =
        begin_descriptors(&submission) &&
                backend_build(backend, planned, planned->graph_index + 1, submission.attempt)
            ? backend_engine_count(backend, backend->descriptors.items[planned->graph_index])
            : 0;
    backend_free(backend);
    return count;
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
