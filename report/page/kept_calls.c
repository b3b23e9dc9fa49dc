#include "report/page/kept_calls.h"

enum { MOST_FIRST_BYTES = 16 << 20 };

static bool is_same_place(const CallPlace *one, const CallPlace *other) {
    return one->thread != NULL && places_equal(one, other);
}

void kept_calls_add(KeptCalls *kept, const Call *call, const Observations *observations) {
    if (call_last_holding(call, HOLDS_REFUSED_ENGINES) != NULL) {
        call_copy(&kept->last_search, call);
    }
    if (!call_computes(call)) {
        return;
    }
    call_copy(&kept->last_computing, call);
    if (is_same_place(&observations->nans.first.place, &call->place)) {
        call_copy(&kept->nan_origin, call);
    }
    if (kept->first_bytes >= MOST_FIRST_BYTES) {
        return;
    }
    uintptr_t operation = (uintptr_t)catalog_operation(&observations->job->catalog, call);
    if (map_get(&kept->operations, operation) == NULL) {
        Call copy = {0};
        call_copy(&copy, call);
        VECTOR_PUSH(&kept->firsts, copy);
        map_put(&kept->operations, operation, kept);
        kept->first_bytes += sizeof copy + copy.text.capacity + copy.raw.capacity;
    }
}

static const Call *find_among(const Call *calls, size_t count, const CallPlace *place) {
    for (size_t i = 0; i < count; i++) {
        if (is_same_place(&calls[i].place, place)) {
            return &calls[i];
        }
    }
    return NULL;
}

const Call *kept_calls_find(const KeptCalls *kept, const Observations *observations,
                            const CallPlace *place) {
    const FailureList *failures = &observations->job->failures.failures;
    for (size_t i = 0; i < failures->count; i++) {
        if (failures->items[i].call != NULL && is_same_place(&failures->items[i].place, place)) {
            return failures->items[i].call;
        }
    }
    const Call *found[] = {
        find_among(kept->firsts.items, kept->firsts.count, place),
        find_among(&kept->nan_origin, 1, place),
        find_among(&kept->last_computing, 1, place),
        find_among(&kept->last_search, 1, place),
        find_among(observations->last_calls, LAST_CALLS_KEPT, place),
        find_among(&observations->last_setter, 1, place),
    };
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        if (found[i] != NULL) {
            return found[i];
        }
    }
    return NULL;
}

void kept_calls_free(KeptCalls *kept) {
    for (size_t i = 0; i < kept->firsts.count; i++) {
        call_free(&kept->firsts.items[i]);
    }
    VECTOR_FREE(&kept->firsts);
    map_free(&kept->operations);
    call_free(&kept->nan_origin);
    call_free(&kept->last_computing);
    call_free(&kept->last_search);
}
