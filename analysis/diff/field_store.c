#include "analysis/diff/field_store.h"

#include <inttypes.h>

#include "model/computation/contradiction.h"
#include "model/computation/properties.h"

// This is room for about 2,000 attention graphs, or 30,000 convolutions.
enum { MOST_BYTES = 32 * 1024 * 1024 };

typedef struct {
    FieldStore *store;
    PropertyVisitor visitor;
    bool wants_conditions;
    VECTOR(StoredField) fields;
    Text text;
} Collector;

static const char *take_text(Collector *collector) {
    FieldStore *store = collector->store;
    uint64_t key = hash_slice(0, text_slice(&collector->text));
    const char *kept = map_get(&store->texts, key);
    if (kept == NULL) {
        kept = arena_copy(&store->arena, text_slice(&collector->text));
        map_put(&store->texts, key, (void *)kept);
    }
    text_clear(&collector->text);
    return kept;
}

static void collect(void *context, const Property *property) {
    enum { LATER = 1 << 30 };
    Collector *collector = context;
    if ((property->scope == SCOPE_CONDITION) != collector->wants_conditions) {
        return;
    }
    StoredField field = {
        property->place,
        property->hash,
        property->value.form == SHOWN_REAL ? hash_of_rounded(property->value.real) : property->hash,
        .order = (uint32_t)collector->fields.count + (property->is_minor ? LATER : 0),
        .has_six_decimals = property->value.has_six_decimals,
        .decides_places = property->decides_places,
        .is_alignment = property->is_alignment,
    };
    const char *owner = collector->visitor.owner;
    text_printf(&collector->text, "%.*s%s%s", SLICE_ARGS(property->name),
                owner != NULL ? " of " : "", owner != NULL ? owner : "");
    field.name = take_text(collector);
    value_format(&collector->text, &property->value);
    field.value = take_text(collector);
    VECTOR_PUSH(&collector->fields, field);
}

// Addresses are no difference, but cuDNN takes slower kernels, or none, for a misaligned buffer.
static void collect_alignment(Collector *collector, BufferList buffers,
                              const AddressList *addresses) {
    Text value = {0};
    Property property = {SCOPE_CONDITION, .name = slice_of("alignment of the buffers"),
                         .is_alignment = true};
    property.place = hash_slice(0, property.name);
    property.hash = buffers_misalignment(buffers, addresses);
    for (const CallBuffer *buffer = buffers.items; buffers.count-- > 0; buffer++) {
        uint64_t alignment = buffer_alignment(buffer, addresses);
        if (alignment < VECTOR_ALIGNMENT && buffer->role != ROLE_WORKSPACE) {
            text_separate(&value, " and ");
            text_printf(&value, "%" PRIu64 " byte%s for %s", alignment, plural(alignment),
                        buffer->name);
        }
    }
    property.value =
        value_of_text(value.size > 0 ? text_slice(&value) : slice_of("16 bytes or more"));
    collector->visitor.owner = NULL;
    collect(collector, &property);
    text_free(&value);
}

static int by_place(const void *one, const void *other) {
    uint64_t a = ((const StoredField *)one)->place;
    uint64_t b = ((const StoredField *)other)->place;
    return (a > b) - (a < b);
}

static const FieldList *list_for(FieldStore *store, Catalog *catalog, const Call *call,
                                 uint64_t key, bool wants_conditions) {
    FieldList *list = map_get(&store->lists, key);
    if (list != NULL || store->arena.total > MOST_BYTES) {
        return list;
    }
    store->arena.overflow = &store->paged;
    paged_memory_note_use(&store->paged);
    const Computation *computation = catalog_computation(catalog, call);
    Collector collector = {store, .wants_conditions = wants_conditions};
    arena_reset(&store->scratch);
    collector.visitor = (PropertyVisitor){collect, &collector, true, .arena = &store->scratch};
    properties_visit(&computation->values, computation->convolution, &collector.visitor);
    collect_alignment(&collector, computation->buffers, &catalog->addresses);
    const char *contradiction = wants_conditions && catalog->entry->contradiction_key != 0
                                    ? contradiction_of(call, &computation->values, &store->scratch)
                                    : NULL;
    property_visit(&collector.visitor, SCOPE_CONDITION, 0, "contradiction in the log",
                   value_of_text(slice_of(contradiction != NULL ? contradiction : "none")));

    list = ARENA_NEW(&store->arena, FieldList, 1);
    *list = (FieldList){ARENA_NEW(&store->arena, StoredField, collector.fields.count),
                        collector.fields.count};
    for (size_t i = 0; i < list->count; i++) {
        list->items[i] = collector.fields.items[i];
    }
    qsort(list->items, list->count, sizeof *list->items, by_place);
    map_put(&store->lists, key, list);
    VECTOR_FREE(&collector.fields);
    text_free(&collector.text);
    return list;
}

const FieldList *field_store_problem(FieldStore *store, Catalog *catalog, const Call *call) {
    return list_for(store, catalog, call, catalog_operation(catalog, call)->problem.key, false);
}

const FieldList *field_store_conditions(FieldStore *store, Catalog *catalog, const Call *call) {
    uint64_t key = hash_number(catalog_operation(catalog, call)->problem.key,
                               catalog_conditions_key(catalog, call));
    return list_for(store, catalog, call, key, true);
}

void field_store_free(FieldStore *store) {
    map_free(&store->lists);
    map_free(&store->texts);
    arena_free(&store->arena);
    arena_free(&store->scratch);
    paged_memory_free(&store->paged);
}

const StoredField *field_list_find(const FieldList *list, uint64_t place) {
    return bsearch(&(StoredField){.place = place}, list->items, list->count, sizeof *list->items,
                   by_place);
}
