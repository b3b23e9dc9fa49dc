#include "analysis/summary/failure_context.h"

enum { MOST_WINDOWS = 10000 };

static uint64_t oldest_kept(uint64_t added, uint64_t ring_size) {
    return added > ring_size ? added - ring_size : 0;
}

Window failure_context_of_end(const FailureContext *failure_context) {
    Window window = {0};
    uint64_t first_recent = oldest_kept(failure_context->calls, CALLS_BEFORE);
    for (uint64_t i = oldest_kept(failure_context->computing_calls, COMPUTING_CALLS_BEFORE);
         i < failure_context->computing_calls; i++) {
        const Neighbour *computing = &failure_context->recent_computing[i % COMPUTING_CALLS_BEFORE];
        if (computing->order < first_recent) {
            window.calls[window.count++] = *computing;
        }
    }
    for (uint64_t i = first_recent; i < failure_context->calls; i++) {
        window.calls[window.count++] = failure_context->recent[i % CALLS_BEFORE];
    }
    return window;
}

void failure_context_add(FailureContext *failure_context, const Call *call, Catalog *catalog) {
    Neighbour neighbour = {call->place,
                           call_computes(call) ? catalog_operation(catalog, call) : NULL,
                           call_failed(call) || call_has_fault(call) || call_never_returned(call),
                           failure_context->calls};
    for (size_t i = 0; i < CALLS_AFTER; i++) {
        Window *window = failure_context->open[i];
        if (window != NULL && window->still_wanted > 0) {
            window->still_wanted--;
            window->calls[window->count++] = neighbour;
        }
    }
    failure_context->recent[failure_context->calls++ % CALLS_BEFORE] = neighbour;
    if (neighbour.operation != NULL) {
        failure_context
            ->recent_computing[failure_context->computing_calls++ % COMPUTING_CALLS_BEFORE] =
            neighbour;
    }
    size_t *kept = &failure_context->kept[function_may_probe(call->place.function)];
    if (neighbour.failed && *kept < MOST_WINDOWS) {
        ++*kept;
        Window *window = ARENA_NEW(&failure_context->arena, Window, 1);
        *window = failure_context_of_end(failure_context);
        window->still_wanted = CALLS_AFTER;
        failure_context->open[failure_context->calls % CALLS_AFTER] = window;
        map_put(&failure_context->by_place, place_key(&call->place), window);
    }
}

const Window *failure_context_of(const FailureContext *failure_context, const CallPlace *failed) {
    return map_get(&failure_context->by_place, place_key(failed));
}

void failure_context_free(FailureContext *failure_context) {
    map_free(&failure_context->by_place);
    arena_free(&failure_context->arena);
}
