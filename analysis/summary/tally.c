#include "analysis/summary/tally.h"

void tally_add(Tally *tally, const Function *function) {
    FunctionCount *entry = map_get(&tally->by_function, (uintptr_t)function);
    if (entry == NULL) {
        entry = memory_zeroed(1, sizeof *entry);
        entry->function = function;
        map_put(&tally->by_function, (uintptr_t)function, entry);
        VECTOR_PUSH(&tally->counts, entry);
    }
    entry->count++;
    tally->total++;
    tally->computing += function->class == CALL_COMPUTE;
}

void tally_free(Tally *tally) {
    for (size_t i = 0; i < tally->counts.count; i++) {
        free(tally->counts.items[i]);
    }
    VECTOR_FREE(&tally->counts);
    map_free(&tally->by_function);
}
