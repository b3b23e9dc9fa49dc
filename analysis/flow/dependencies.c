#include "analysis/flow/dependencies.h"

// Past this size, the remembered calls are dropped. A replay then makes up any forward call that is
// missing.
enum { MOST_BYTES = 48 * 1024 * 1024 };

typedef enum {
    GIVES_HANDLE,
    GIVES_DEVICE,
    GIVES_GRAPH,
    GIVES_STATE,
    GIVES_UPDATE,
    GIVES_VERDICT
} Provision;

static uint64_t key_of(const Call *call, Provision provision, uint64_t detail) {
    return hash_number(hash_number(call->place.thread->process->index, provision), detail);
}

CallTag call_tag(const Call *call, uint64_t order) {
    bool failed = call_failed(call);
    return (CallTag){call->place,
                     order,
                     call_computes(call),
                     failed,
                     call_has_arguments(call),
                     .after_gap = call->after_gap || !call_has_arguments(call) ||
                                  (failed && call->place.function->class == CALL_BYSTANDER)};
}

static BufferList legacy_buffers(Job *job, const Call *call) {
    const ApiFunction *row = call->place.function->row;
    return call_computes(call) && row != NULL && row->reissue == REISSUE_ARGUMENTS
               ? catalog_entry(&job->catalog, call)->buffers
               : (BufferList){0};
}

static void add_need(const Dependencies *dependencies, uint64_t key, CallText **needs,
                     size_t *count) {
    CallText *provider = map_get(&dependencies->providers, key);
    if (provider != NULL && *count < MOST_NEEDS) {
        needs[(*count)++] = provider;
    }
}

size_t dependencies_of(Dependencies *dependencies, Job *job, const Call *call,
                       CallText *needs[static MOST_NEEDS]) {
    size_t count = 0;
    add_need(dependencies, key_of(call, GIVES_HANDLE, 0), needs, &count);
    if (call->handle == 0) {
        add_need(dependencies, key_of(call, GIVES_DEVICE, 0), needs, &count);
    }
    if (call->place.function->finalizes && call_failed(call)) {
        add_need(dependencies, key_of(call, GIVES_GRAPH, call->place.thread->index), needs, &count);
    }
    // If an excerpt had a real failure directly followed by another choice for the same problem,
    // the failure would look like a trial of autotuning.
    const Operation *failed = map_get(&dependencies->real_failures, call->place.thread->index);
    if (failed != NULL && call_computes(call) &&
        operation_is_other_try(failed, catalog_operation(&job->catalog, call))) {
        add_need(dependencies, key_of(call, GIVES_VERDICT, call->place.thread->index), needs,
                 &count);
    }
    BufferList buffers = legacy_buffers(job, call);
    for (const CallBuffer *buffer = buffers.items; buffers.count-- > 0; buffer++) {
        uint64_t address = buffer_address(buffer, &job->catalog.addresses);
        if (buffer->role == ROLE_STATE_IN || buffer->role == ROLE_STATE_UPDATE) {
            add_need(dependencies, key_of(call, GIVES_STATE, address), needs, &count);
        }
        if (buffer->role == ROLE_STATE_IN) {
            add_need(dependencies, key_of(call, GIVES_UPDATE, address), needs, &count);
        }
    }
    return count;
}

static void forget(Dependencies *dependencies, CallText *provider) {
    if (provider != NULL) {
        dependencies->bytes -= provider->text.capacity;
        text_free(&provider->text);
        free(provider);
    }
}

static void forget_all(Dependencies *dependencies) {
    for (size_t i = 0; i < dependencies->providers.capacity; i++) {
        forget(dependencies, dependencies->providers.slots[i].value);
    }
    map_free(&dependencies->providers);
}

static void remember(Dependencies *dependencies, uint64_t key, const Call *call, uint64_t order) {
    forget(dependencies, map_remove(&dependencies->providers, key));
    if (dependencies->bytes > MOST_BYTES) {
        forget_all(dependencies);
    }
    CallText *provider = memory_zeroed(1, sizeof *provider);
    provider->tag = call_tag(call, order);
    text_append(&provider->text, text_slice(&call->raw));
    dependencies->bytes += provider->text.capacity;
    map_put(&dependencies->providers, key, provider);
}

static void remember_first(Dependencies *dependencies, Provision provision, const Call *call,
                           uint64_t order) {
    if (map_get(&dependencies->providers, key_of(call, provision, 0)) == NULL) {
        remember(dependencies, key_of(call, provision, 0), call, order);
    }
}

void dependencies_add(Dependencies *dependencies, Job *job, const Call *call, uint64_t order) {
    const ApiFunction *row = call->place.function->row;
    if (row == NULL || call_failed(call) || !call_has_arguments(call) || call->raw.size == 0) {
        return;
    }
    if (row->reissue == REISSUE_CREATE_HANDLE) {
        remember_first(dependencies, GIVES_HANDLE, call, order);
    } else if (call_finalized(call, "CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR")) {
        remember(dependencies, key_of(call, GIVES_GRAPH, call->place.thread->index), call, order);
    } else if (row->reissue == REISSUE_ARGUMENTS && call->handle != 0 &&
               (row->class == CALL_SETUP || row->class == CALL_QUERY) &&
               call->place.thread->process->device != NULL) {
        remember_first(dependencies, GIVES_DEVICE, call, order);
    }
    BufferList buffers = legacy_buffers(job, call);
    for (const CallBuffer *buffer = buffers.items; buffers.count-- > 0; buffer++) {
        uint64_t address = buffer_address(buffer, &job->catalog.addresses);
        if (address != 0 && buffer->role == ROLE_STATE_OUT) {
            remember(dependencies, key_of(call, GIVES_STATE, address), call, order);
            forget(dependencies,
                   map_remove(&dependencies->providers, key_of(call, GIVES_UPDATE, address)));
        } else if (address != 0 && buffer->role == ROLE_STATE_UPDATE) {
            remember(dependencies, key_of(call, GIVES_UPDATE, address), call, order);
        }
    }
}

void dependencies_note_failure(Dependencies *dependencies, Job *job, const Call *call) {
    uint64_t thread = call->place.thread->index;
    if (call_computes(call)) {
        map_put(&dependencies->open_computations, thread,
                (void *)catalog_operation(&job->catalog, call));
    } else if (function_may_probe(call->place.function)) {
        map_put(&dependencies->open_queries, thread, dependencies);
    }
}

// This has to agree with the rule in model/job/failures.c.
bool dependencies_reveals_probe(Dependencies *dependencies, Job *job, const Call *call,
                                uint64_t order) {
    uint64_t thread = call->place.thread->index;
    Operation *failed = map_get(&dependencies->open_computations, thread);
    if (call_failed(call) || !(call_computes(call) || (failed == NULL && call_made_plan(call)))) {
        return false;
    }
    map_remove(&dependencies->open_computations, thread);
    bool was_trial =
        failed != NULL && operation_is_other_try(failed, catalog_operation(&job->catalog, call));
    if (failed != NULL && !was_trial) {
        map_put(&dependencies->real_failures, thread, failed);
        remember(dependencies, key_of(call, GIVES_VERDICT, thread), call, order);
    }
    return map_remove(&dependencies->open_queries, thread) != NULL || was_trial;
}

void dependencies_free(Dependencies *dependencies) {
    forget_all(dependencies);
    map_free(&dependencies->open_queries);
    map_free(&dependencies->open_computations);
    map_free(&dependencies->real_failures);
}
