#include "analysis/surroundings.h"

enum { MOST_WINDOWS = 10000 };

static uint64_t oldest_kept(uint64_t added, uint64_t ring_size) {
    return added > ring_size ? added - ring_size : 0;
}

Window surroundings_of_end(const Surroundings *surroundings) {
    Window window = {0};
    uint64_t first_recent = oldest_kept(surroundings->calls, CALLS_BEFORE);
    for (uint64_t i = oldest_kept(surroundings->computing_calls, COMPUTING_CALLS_BEFORE);
         i < surroundings->computing_calls; i++) {
        const Neighbour *computing = &surroundings->recent_computing[i % COMPUTING_CALLS_BEFORE];
        if (computing->order < first_recent) {
            window.calls[window.count++] = *computing;
        }
    }
    for (uint64_t i = first_recent; i < surroundings->calls; i++) {
        window.calls[window.count++] = surroundings->recent[i % CALLS_BEFORE];
    }
    return window;
}

void surroundings_add(Surroundings *surroundings, const Call *call, OperationCatalog *catalog) {
    Neighbour neighbour = {call->place,
                           call_computes(call) ? catalog_operation(catalog, call) : NULL,
                           call_failed(call), surroundings->calls};
    for (size_t i = 0; i < CALLS_AFTER; i++) {
        Window *window = surroundings->open[i];
        if (window != NULL && window->still_wanted > 0) {
            window->still_wanted--;
            window->calls[window->count++] = neighbour;
        }
    }
    surroundings->recent[surroundings->calls++ % CALLS_BEFORE] = neighbour;
    if (neighbour.operation != NULL) {
        surroundings->recent_computing[surroundings->computing_calls++ % COMPUTING_CALLS_BEFORE] =
            neighbour;
    }
    size_t *kept = &surroundings->kept[function_may_probe(call->place.function)];
    if (neighbour.failed && *kept < MOST_WINDOWS) {
        ++*kept;
        Window *window = ARENA_NEW(&surroundings->arena, Window, 1);
        *window = surroundings_of_end(surroundings);
        window->still_wanted = CALLS_AFTER;
        surroundings->open[surroundings->calls % CALLS_AFTER] = window;
        map_put(&surroundings->by_place, place_key(&call->place), window);
    }
}

const Window *surroundings_of(const Surroundings *surroundings, const CallPlace *failed) {
    return map_get(&surroundings->by_place, place_key(failed));
}

void surroundings_free(Surroundings *surroundings) {
    map_free(&surroundings->by_place);
    arena_free(&surroundings->arena);
}
