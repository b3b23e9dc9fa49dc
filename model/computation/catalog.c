#include "model/computation/catalog.h"

#include "model/computation/contradiction.h"

// Past this the entries are forgotten, and made again as their calls come.
enum { MOST_ENTRY_BYTES = 12 * 1024 * 1024 };

void catalog_select(Catalog *catalog, const Call *call) {
    uint64_t source = call->given != NULL ? call->given->hash : (uintptr_t)call->text.data;
    uint64_t identity =
        hash_number(hash_number(place_key(&call->place), (uintptr_t)call->place.function),
                    hash_number(source, call->text.size));
    if (identity != catalog->identity) {
        catalog->identity = identity;
        catalog->hash = call_hash(call, &catalog->addresses);
        catalog->entry = NULL;
        catalog->computation = NULL;
    }
}

const Computation *catalog_computation(Catalog *catalog, const Call *call) {
    catalog_select(catalog, call);
    if (catalog->computation == NULL) {
        arena_reset(&catalog->scratch);
        catalog->computation = computation_decode(call, &catalog->addresses,
                                                  catalog->outlines_attention, &catalog->scratch);
    }
    return catalog->computation;
}

static const Operation *keep_operation(Catalog *catalog, const Operation *operation, uint64_t key) {
    Operation *kept = map_get(&catalog->operation_by_key, key);
    if (kept != NULL) {
        return kept;
    }
    catalog->operations.overflow = &catalog->paged;
    kept = ARENA_NEW(&catalog->operations, Operation, 1);
    *kept = (Operation){problem_copy(&operation->problem, &catalog->operations),
                        choice_copy(&operation->choice, &catalog->operations)};
    map_put(&catalog->operation_by_key, key, kept);
    return kept;
}

static void forget_entries(Catalog *catalog) {
    map_free(&catalog->entry_by_hash);
    arena_free(&catalog->entries);
}

static CatalogEntry *add_entry(Catalog *catalog, const Computation *computation) {
    if (catalog->entries.total > MOST_ENTRY_BYTES) {
        forget_entries(catalog);
    }
    const Operation *operation = &computation->operation;
    uint64_t key = hash_number(operation->problem.key, operation->choice.key);
    CatalogEntry *entry = ARENA_NEW(&catalog->entries, CatalogEntry, 1);
    *entry =
        (CatalogEntry){keep_operation(catalog, operation, key), key, computation->conditions_key,
                       .buffers = buffers_copy(computation->buffers, &catalog->entries)};
    map_put(&catalog->entry_by_hash, catalog->hash, entry);
    return entry;
}

const CatalogEntry *catalog_entry(Catalog *catalog, const Call *call) {
    catalog_select(catalog, call);
    if (catalog->entry == NULL) {
        paged_memory_note_use(&catalog->paged);
        catalog->entry = map_get(&catalog->entry_by_hash, catalog->hash);
    }
    if (catalog->entry == NULL) {
        catalog->entry = add_entry(catalog, catalog_computation(catalog, call));
    }
    return catalog->entry;
}

uint64_t catalog_conditions_key(Catalog *catalog, const Call *call) {
    catalog_entry(catalog, call);
    CatalogEntry *entry = catalog->entry;
    if (!entry->has_contradiction_key) {
        const CallValues *values = &catalog_computation(catalog, call)->values;
        const char *contradiction = contradiction_of(call, values, &catalog->scratch);
        entry->contradiction_key =
            contradiction != NULL ? hash_slice(0, slice_of(contradiction)) : 0;
        entry->has_contradiction_key = true;
    }
    return entry->conditions_key + entry->contradiction_key +
           buffers_misalignment(entry->buffers, &catalog->addresses);
}

void catalog_shrink(Catalog *catalog) {
    forget_entries(catalog);
    map_free(&catalog->operation_by_key);
    arena_free(&catalog->scratch);
    catalog->identity = 0;
}

void catalog_free(Catalog *catalog) {
    catalog_shrink(catalog);
    arena_free(&catalog->operations);
    paged_memory_free(&catalog->paged);
    VECTOR_FREE(&catalog->addresses);
}
