#include "report/page/kept_calls.h"

enum { MOST_FIRST_BYTES = 32 << 20 };

static bool is_same_place(const CallPlace *one, const CallPlace *other) {
    return one->thread != NULL && one->thread == other->thread && one->number == other->number;
}

void kept_calls_add(KeptCalls *kept, const Call *call, Catalog *catalog, const NanSearch *nans) {
    if (!call_computes(call)) {
        return;
    }
    call_copy(&kept->last_computing, call);
    if (is_same_place(&nans->first.place, &call->place)) {
        call_copy(&kept->nan_origin, call);
    }
    if (!kept->keeps_firsts || kept->first_bytes >= MOST_FIRST_BYTES) {
        return;
    }
    uintptr_t operation = (uintptr_t)catalog_operation(catalog, call);
    if (map_get(&kept->operations, operation) == NULL) {
        Call copy = {0};
        call_copy(&copy, call);
        VECTOR_PUSH(&kept->firsts, copy);
        map_put(&kept->operations, operation, kept);
        kept->first_bytes += sizeof copy + copy.text.capacity + copy.raw.capacity;
    }
}

const Call *kept_calls_find(const KeptCalls *kept, const Job *job, const CallPlace *place) {
    const FailureList *failures = &job->failures.failures;
    for (size_t i = 0; i < failures->count; i++) {
        if (failures->items[i].call != NULL && is_same_place(&failures->items[i].place, place)) {
            return failures->items[i].call;
        }
    }
    for (size_t i = 0; i < kept->firsts.count; i++) {
        if (is_same_place(&kept->firsts.items[i].place, place)) {
            return &kept->firsts.items[i];
        }
    }
    return is_same_place(&kept->nan_origin.place, place)       ? &kept->nan_origin
           : is_same_place(&kept->last_computing.place, place) ? &kept->last_computing
                                                               : NULL;
}

void kept_calls_free(KeptCalls *kept) {
    for (size_t i = 0; i < kept->firsts.count; i++) {
        call_free(&kept->firsts.items[i]);
    }
    VECTOR_FREE(&kept->firsts);
    map_free(&kept->operations);
    call_free(&kept->nan_origin);
    call_free(&kept->last_computing);
}
