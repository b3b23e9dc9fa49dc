// Reissues a call of the legacy API.
#include <cuda_runtime_api.h>

#include "replay/verdict/judge.h"
#include "replay/worker/executor.h"

typedef struct {
    Prepared *prepared;
    bool asked;
    uint64_t needed[]; // by buffer index: what this library asks for
} LegacyCall;

static Bindings bindings_of(const Issue *issue) {
    const Executor *executor = issue->executor;
    void *handle = issue->handle != NULL ? issue->handle->handle : NULL;
    return (Bindings){
        .handle = handle,
        .setter_handle = executor->own_handle != NULL ? executor->own_handle : handle,
        .random_states = executor->random_states,
        .random_state_bytes = executor->random_state_bytes,
        .pointers = issue->buffers.pointers.items,
        .sizes = issue->buffers.sizes.items,
        .recipe = issue->recipe,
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
static bool provide_random_states(Issue *issue) {
    Executor *executor = issue->executor;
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
        return attempt_end(issue->attempt, ATTEMPT_NOT_MADE,
                           "there is no memory for its dropout states");
    }
    bool seeded =
        library_check(library, set(descriptor, executor->own_handle, 0.5F, states, bytes, 0),
                      "cudnnSetDropoutDescriptor", "its dropout states", issue->attempt);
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
static void choose_algorithm(Issue *issue, const Bindings *bindings) {
    const Recipe *recipe = issue->recipe;
    Prepared *query =
        prepared_new(&issue->executor->library, &recipe->ranking, bindings, &(Attempt){0});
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

static LegacyCall *prepare(Issue *issue) {
    const Recipe *recipe = issue->recipe;
    if ((recipe->setters_need_handle && !issue_provide_own_handle(issue)) ||
        (recipe->uses_random_states && !provide_random_states(issue))) {
        return NULL;
    }
    Bindings bindings = bindings_of(issue);
    if (recipe->ranking.function != NULL) {
        choose_algorithm(issue, &bindings);
    }
    Prepared *prepared =
        prepared_new(&issue->executor->library, &issue->recipe->call, &bindings, issue->attempt);
    if (prepared == NULL) {
        // The logged library took these descriptors, and the call itself was never made here.
        issue->attempt->kind = ATTEMPT_NOT_MADE;
        return NULL;
    }
    LegacyCall *call =
        memory_zeroed(1, sizeof *call + issue->recipe->buffer_count * sizeof(uint64_t));
    call->prepared = prepared;
    return call;
}

// A query that fails says nothing about the size; the call itself will then be refused.
static void ask_for_sizes(Issue *issue, LegacyCall *call) {
    Bindings bindings = bindings_of(issue);
    for (size_t i = 0; !call->asked && issue->handle != NULL && i < issue->recipe->buffer_count;
         i++) {
        const Buffer *buffer = &issue->recipe->buffers[i];
        Attempt ignored = {0};
        Prepared *query =
            buffer->query.function != NULL
                ? prepared_new(&issue->executor->library, &buffer->query, &bindings, &ignored)
                : NULL;
        if (query != NULL && prepared_call(query, &bindings) == 0) {
            call->needed[i] = prepared_result(query, buffer->query_result);
        }
        prepared_free(query);
    }
    call->asked = true;
}

// A size is left as logged whenever it may be what the logged failure was about.
static bool sizes_may_grow(const Issue *issue) {
    return !issue->is_logged_call || issue->recipe->from_message ||
           (issue->may_adapt && !failure_may_be_about_size(issue->step->logged));
}

static void describe_shortfall(Text *text, const Buffer *buffer, uint64_t needed) {
    text_printf(text, "this cuDNN needs a larger %s (%s bytes) than the logged %s bytes",
                buffer->role == ROLE_WORKSPACE ? "workspace" : buffer->name,
                figure_count(needed).text, figure_count(buffer->bytes).text);
}

static void grow_sizes(Issue *issue, LegacyCall *call) {
    ask_for_sizes(issue, call);
    for (size_t i = 0; i < issue->recipe->buffer_count; i++) {
        Placement *placement = &issue->buffers.placements.items[i];
        // A null pointer beside a size is the program's own doing, on any machine.
        bool withheld =
            placement->is_null && (placement->bytes > 0 || issue->recipe->buffers[i].optional);
        if (call->needed[i] <= placement->bytes || withheld) {
            continue;
        }
        *placement = (Placement){placement->address, call->needed[i], .apart = true};
        if (issue->recipe->from_message) {
            continue;
        }
        Text message = {0};
        describe_shortfall(&message, &issue->recipe->buffers[i], call->needed[i]);
        text_add(&message, ", and was given it");
        issue_adapted(issue, text_string(&message));
        text_free(&message);
    }
}

static void explain_shortfall(Issue *issue, LegacyCall *call) {
    ask_for_sizes(issue, call);
    for (size_t i = 0; i < issue->recipe->buffer_count; i++) {
        const Placement *placement = &issue->buffers.placements.items[i];
        if (call->needed[i] > placement->bytes &&
            !(placement->is_null && issue->recipe->buffers[i].optional)) {
            Text message = {0};
            describe_shortfall(&message, &issue->recipe->buffers[i], call->needed[i]);
            attempt_end(issue->attempt, ATTEMPT_STATUS, "%s", text_string(&message));
            issue->attempt->short_of_workspace = true;
            text_free(&message);
        }
    }
}

typedef struct {
    Prepared *prepared;
    const Bindings *bindings;
} BoundCall;

static int run_bound(void *context) {
    const BoundCall *call = context;
    return prepared_call(call->prepared, call->bindings);
}

static bool make_call(Issue *issue, LegacyCall *call) {
    Executor *executor = issue->executor;
    if (sizes_may_grow(issue)) {
        grow_sizes(issue, call);
    }
    if (!issue_provide_buffers(issue)) {
        return false;
    }
    Bindings bindings = bindings_of(issue);
    const Invocation *invocation = &issue->recipe->call;
    bool sets_stream = false;
    for (size_t i = 0; i < invocation->function->argument_count; i++) {
        if (invocation->function->arguments[i].kind == ARGUMENT_STREAM) {
            sets_stream = true;
            if (!handles_stream(&executor->handles, issue->step,
                                issue->addresses[invocation->values[i].index], &bindings.stream,
                                issue->attempt)) {
                return false;
            }
        }
    }
    if (invocation->function->class == CALL_SEARCH) {
        batch_wait(&executor->batch);
        batch_will_launch(&executor->batch, issue->buffers.stream, 0);
    }
    bool succeeded =
        issue_make_call(issue, (Launch){run_bound, &(BoundCall){call->prepared, &bindings}});
    if (issue->attempt->kind != ATTEMPT_STATUS && sets_stream && issue->handle != NULL) {
        issue->handle->stream = bindings.stream;
    }
    if (!succeeded && issue->attempt->kind == ATTEMPT_STATUS) {
        explain_shortfall(issue, call);
    }
    return issue->attempt->kind == ATTEMPT_SUCCEEDED;
}

bool issue_legacy_call(Issue *issue) {
    Map *cache = &issue->executor->legacy_calls;
    if (issue->is_logged_call && cache->count >= MOST_CACHED) {
        drop_cache(cache);
    }
    LegacyCall *call = issue->trial == NULL ? map_get(cache, issue->recipe->index) : NULL;
    call = call != NULL ? call : prepare(issue);
    if (call == NULL) {
        return false;
    }
    // Other calls may change or destroy the descriptors that they are given.
    bool reusable = issue->recipe->function->class == CALL_COMPUTE && issue->trial == NULL;
    if (reusable) {
        map_put(cache, issue->recipe->index, call);
    }
    bool succeeded = make_call(issue, call);
    if (!reusable) {
        legacy_call_free(call);
    }
    return succeeded;
}
