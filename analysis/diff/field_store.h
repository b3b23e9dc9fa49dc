// The properties of each distinct operation as text, so that a comparison can name the fields that
// differ and give both values. All sides share one store.
#pragma once

#include "model/computation/catalog.h"

typedef struct {
    uint64_t place, hash; // as in a Property
    uint64_t rounded;     // for a real: its hash as the least exact version of cuDNN prints it
    const char *name, *value;
    uint32_t order; // in which a report lists it
    bool has_six_decimals, decides_places, is_alignment;
} StoredField;

typedef struct {
    StoredField *items; // sorted by place
    size_t count;
} FieldList;

// Zeroed, it is empty.
typedef struct {
    Map lists, texts;
    Arena arena, scratch;
    PagedMemory paged;
} FieldStore;

// These give the fields of a computing call's problem, and those of its conditions. They give NULL
// once the store is full. A list lasts as long as the store.
const FieldList *field_store_problem(FieldStore *store, Catalog *catalog, const Call *call);
const FieldList *field_store_conditions(FieldStore *store, Catalog *catalog, const Call *call);
void field_store_free(FieldStore *store);

// NULL if the list has no field at that place.
const StoredField *field_list_find(const FieldList *list, uint64_t place);
