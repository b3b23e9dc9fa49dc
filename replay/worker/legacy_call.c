#include "replay/worker/legacy_call.h"

#include <cuda_runtime_api.h>

#include "replay/cudnn/invoke.h"

typedef struct {
    Prepared *prepared;
    bool asked;
    uint64_t needed[]; // by buffer index: what this library asks for
} LegacyCall;

static Bindings bindings_of(const Submission *submission) {
    const Executor *executor = submission->executor;
    void *handle = submission->handle;
    return (Bindings){
        .handle = handle,
        .setter_handle = executor->own_handle != NULL ? executor->own_handle : handle,
        .stream = submission->argument,
        .random_states = executor->random_states,
        .random_state_bytes = executor->random_state_bytes,
        .pointers = submission->buffers->pointers.items,
        .sizes = submission->buffers->sizes.items,
        .recipe = submission->recipe,
    };
}

static void legacy_call_free(LegacyCall *call) {
    prepared_free(call->prepared);
    free(call);
}

static void drop_cache(Map *cache) {
    for (size_t i = 0; i < cache->capacity; i++) {
        if (cache->slots[i].value != NULL) {
            legacy_call_free(cache->slots[i].value);
        }
    }
    map_free(cache);
}

// All dropout descriptors share one set of generator states, which cuDNN itself seeds.
static bool provide_random_states(Submission *submission) {
    Executor *executor = submission->executor;
    Library *library = &executor->library;
    if (executor->random_states != NULL) {
        return true;
    }
    int (*get_size)(void *, size_t *) =
        (int (*)(void *, size_t *))library_function(library, "cudnnDropoutGetStatesSize");
    int (*create)(void **) =
        (int (*)(void **))library_function(library, "cudnnCreateDropoutDescriptor");
    int (*destroy)(void *) =
        (int (*)(void *))library_function(library, "cudnnDestroyDropoutDescriptor");
    typedef int Setter(void *, void *, float, void *, size_t, unsigned long long);
    Setter *set = (Setter *)library_function(library, "cudnnSetDropoutDescriptor");
    size_t bytes = 0;
    void *states = NULL;
    void *descriptor = NULL;
    batch_wait(&executor->batch);
    if (get_size(executor->own_handle, &bytes) != 0 || cudaMalloc(&states, bytes) != cudaSuccess ||
        create(&descriptor) != 0) {
        cudaFree(states);
        return attempt_end(submission->attempt, ATTEMPT_NOT_MADE,
                           "there is no memory for its dropout states");
    }
    bool seeded =
        library_check(library, set(descriptor, executor->own_handle, 0.5F, states, bytes, 0),
                      "cudnnSetDropoutDescriptor", "its dropout states", submission->attempt);
    batch_wait(&executor->batch);
    destroy(descriptor);
    if (!seeded) {
        cudaFree(states);
        return false;
    }
    executor->random_states = states;
    executor->random_state_bytes = bytes;
    return true;
}

static void set_algorithm(const Invocation *invocation, int32_t algorithm) {
    if (invocation->function != NULL) {
        invocation->values[api_argument_index(invocation->function, "algo")].integer = algorithm;
    }
}

// If the heuristics refuse the problem, so will the call, and its reason is the one to show.
static void choose_algorithm(Submission *submission, const Bindings *bindings) {
    const Recipe *recipe = submission->recipe;
    Prepared *query =
        prepared_new(&submission->executor->library, &recipe->ranking, bindings, &(Attempt){0});
    if (query != NULL && prepared_call(query, bindings) == 0) {
        // A ranking starts with the number of its best algorithm.
        int32_t best = (int32_t)prepared_result(
            query, api_argument_index(recipe->ranking.function, "perfResults"));
        set_algorithm(&recipe->call, best);
        for (size_t i = 0; i < recipe->buffer_count; i++) {
            set_algorithm(&recipe->buffers[i].query, best);
        }
    }
    prepared_free(query);
}

static LegacyCall *legacy_call_new(Submission *submission) {
    const Recipe *recipe = submission->recipe;
    if ((recipe->setters_need_handle && !submission_provide_own_handle(submission)) ||
        (recipe->uses_random_states && !provide_random_states(submission))) {
        return NULL;
    }
    Bindings bindings = bindings_of(submission);
    if (recipe->ranking.function != NULL) {
        choose_algorithm(submission, &bindings);
    }
    Prepared *prepared = prepared_new(&submission->executor->library, &submission->recipe->call,
                                      &bindings, submission->attempt);
    if (prepared == NULL) {
        // The logged library took these descriptors, and the call itself was never made here.
        submission->attempt->kind = ATTEMPT_NOT_MADE;
        return NULL;
    }
    LegacyCall *call =
        memory_zeroed(1, sizeof *call + submission->recipe->buffer_count * sizeof(uint64_t));
    call->prepared = prepared;
    return call;
}

// A query that fails gives no size. The call itself will then be refused, with its own reason.
static void ask_for_sizes(Submission *submission, LegacyCall *call) {
    Bindings bindings = bindings_of(submission);
    for (size_t i = 0;
         !call->asked && submission->handle != NULL && i < submission->recipe->buffer_count; i++) {
        const Buffer *buffer = &submission->recipe->buffers[i];
        Attempt ignored = {0};
        Prepared *query =
            buffer->query.function != NULL
                ? prepared_new(&submission->executor->library, &buffer->query, &bindings, &ignored)
                : NULL;
        if (query != NULL && prepared_call(query, &bindings) == 0) {
            call->needed[i] = prepared_result(query, buffer->query_result);
        }
        prepared_free(query);
    }
    call->asked = true;
}

// Other calls may change or destroy the descriptors that they are given.
static bool is_cached(const Submission *submission) {
    return submission->recipe->function->class == CALL_COMPUTE && submission->trial == NULL;
}

static bool prepare(Submission *submission, bool may_change_engine) {
    (void)may_change_engine;
    Map *cache = &submission->executor->legacy_calls;
    submission->prepared = is_cached(submission) ? map_get(cache, submission->recipe->index) : NULL;
    if (submission->prepared != NULL) {
        return true;
    }
    if (cache->count >= MOST_CACHED) {
        drop_cache(cache);
    }
    submission->prepared = legacy_call_new(submission);
    if (submission->prepared != NULL && is_cached(submission)) {
        map_put(cache, submission->recipe->index, submission->prepared);
    }
    return submission->prepared != NULL;
}

static uint64_t needed_bytes(Submission *submission, size_t buffer) {
    LegacyCall *call = submission->prepared;
    ask_for_sizes(submission, call);
    return call->needed[buffer];
}

static bool bind(Submission *submission) {
    Executor *executor = submission->executor;
    submission->is_bound = true;
    if (submission->recipe->function->class == CALL_SEARCH) {
        batch_wait(&executor->batch);
        batch_will_launch(&executor->batch, submission->buffers->stream, 0);
    }
    return handles_stream(&executor->handles, submission->call->stream_argument,
                          &submission->argument, submission->attempt);
}

static int run(void *context) {
    const Submission *submission = context;
    const LegacyCall *call = submission->prepared;
    Bindings bindings = bindings_of(submission);
    int status = prepared_call(call->prepared, &bindings);
    if (status == 0 && submission->handle != NULL &&
        (submission->recipe->function->flags & FUNCTION_SETS_STREAM) != 0) {
        handles_slot(&submission->executor->handles, submission->call->handle)->stream =
            bindings.stream;
    }
    return status;
}

static void explain_shortfall(Submission *submission) {
    for (size_t i = 0; i < submission->recipe->buffer_count; i++) {
        const Placement *placement = &submission->buffers->placements.items[i];
        uint64_t needed = needed_bytes(submission, i);
        if (needed > placement->bytes &&
            !(placement->is_null && submission->recipe->buffers[i].optional)) {
            Text message = {0};
            submission_describe_shortfall(submission, i, needed, &message);
            attempt_end(submission->attempt, ATTEMPT_STATUS, "%s", text_string(&message));
            submission->attempt->short_of_workspace = true;
            text_free(&message);
        }
    }
}

static void finish(Submission *submission) {
    if (submission->prepared == NULL) {
        return;
    }
    if (submission->attempt->kind == ATTEMPT_STATUS) {
        explain_shortfall(submission);
    }
    if (!is_cached(submission)) {
        legacy_call_free(submission->prepared);
    }
}

const CallKind legacy_call = {prepare, needed_bytes, bind, run, finish};
