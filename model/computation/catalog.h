// Decodes each distinct call of a job once. A repeated call is recognised by the hash of its text.
//
// A whole Computation can take 100 KiB, and a log can hold a million distinct ones. So the catalog
// keeps the whole only while its call is the latest, and after that what a repeat needs. Every
// distinct operation is kept. Past the first few megabytes they lie in a temporary file.
#pragma once

#include "base/paged_memory.h"
#include "model/computation/computation.h"

// What is kept of a distinct computing call.
typedef struct {
    // The same pointer for all calls with one problem and choice, valid until the catalog is freed.
    const Operation *operation;
    uint64_t operation_key; // of the problem and the choice
    uint64_t conditions_key;
    BufferList buffers;
    // Only catalog_conditions_key needs this, and sets it when it is first asked.
    bool has_contradiction_key;
    uint64_t contradiction_key;
} CatalogEntry;

// Zeroed, it is empty. It must not be moved once it has been used.
typedef struct {
    // Holds the operations, and what others keep for each of them. A loop over all operations has
    // to call paged_memory_note_use, or they all become resident.
    PagedMemory paged;
    Arena operations, entries, scratch;
    Map entry_by_hash, operation_by_key;
    bool outlines_attention; // as in CallValues; set it before the first call
    // Of the latest call, which several readers ask about in turn.
    uint64_t identity, hash;
    AddressList addresses;
    CatalogEntry *entry;
    const Computation *computation;
} Catalog;

// What these give is valid until the catalog is asked about another call, unless it says otherwise.
// They also set the catalog's `hash` and `addresses` to what call_hash gives.
void catalog_select(Catalog *catalog, const Call *call);
const Computation *catalog_computation(Catalog *catalog, const Call *call);

// These three are for calls for which call_computes holds.
const CatalogEntry *catalog_entry(Catalog *catalog, const Call *call);

static inline const Operation *catalog_operation(Catalog *catalog, const Call *call) {
    return catalog_entry(catalog, call)->operation;
}

// The entry's conditions with the alignment of this call's buffers. Calls that agree in this, in
// their operation and in NVIDIA_TF32_OVERRIDE compute alike, as far as the log can tell.
uint64_t catalog_conditions_key(Catalog *catalog, const Call *call);

// Frees everything but the operations. No further call may be added.
void catalog_shrink(Catalog *catalog);
void catalog_free(Catalog *catalog);
