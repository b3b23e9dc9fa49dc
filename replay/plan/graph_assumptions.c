#include "replay/plan/graph_assumptions.h"

#include "model/patterns/tensor_names.h"

typedef struct {
    const Graph *graph;
    Arena *arena;
    Assumptions *assumptions;
    Map names; // one line for each name is enough, since every tensor may have the attribute
} UnknownNotes;

static bool assume_default(void *context, const char *owner, const GraphTensor *tensor,
                           const UnknownAttribute *attribute) {
    UnknownNotes *notes = context;
    uint64_t key = hash_slice(0, slice_of(attribute->name));
    if (map_get(&notes->names, key) == NULL) {
        map_put(&notes->names, key, notes);
        owner = tensor != NULL ? tensor_label(notes->graph, tensor, notes->arena) : owner;
        assumptions_add(notes->assumptions,
                        arena_printf(notes->arena,
                                     "cudnnlog does not know the attribute \"%.60s\" of %s, which "
                                     "is %.60s; it was left unset everywhere in the graph",
                                     attribute->name, owner, attribute->value));
    }
    return notes->names.count < UNKNOWN_ATTRIBUTE_LIMIT;
}

// The first of the node's attributes that the logging cuDNN had and would print only as JSON.
static const char *json_only_attribute(const Graph *graph, const GraphNode *node) {
    uint32_t version = api_constant_since(node->logged_type);
    version = graph->version > version ? graph->version : version;
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        const char *name =
            attribute->tree == NULL
                ? api_enumerator(slice_of("cudnnBackendAttributeName_t"), attribute->id)
                : NULL;
        if (api_constant_since(name) > 0 && api_constant_since(name) <= version) {
            return name;
        }
    }
    return NULL;
}

void graph_assumptions_add(const Graph *graph, Arena *arena, Assumptions *assumptions) {
    UnknownNotes notes = {graph, arena, assumptions, {0}};
    if (!graph_visit_unknown(graph, assume_default, &notes)) {
        assumptions_add(assumptions, "more attributes that cudnnlog does not know were left unset");
    }
    map_free(&notes.names);
    for (size_t n = 0; !graph->from_json && n < graph->node_count; n++) {
        const char *name = json_only_attribute(graph, &graph->nodes[n]);
        if (name != NULL) {
            assumptions_add(assumptions,
                            arena_printf(arena,
                                         "the log lacks this graph's JSON record, so attributes "
                                         "such as %s were left unset",
                                         name));
        }
    }
}

void shape_overrides_follow(ShapeOverrides *overrides, Catalog *catalog, const Call *call) {
    const ApiFunction *row = call->place.function->row;
    if (row == NULL || !call_has_arguments(call)) {
        return;
    }
    if (row->reissue == REISSUE_GRAPH &&
        map_remove(&overrides->threads, call->place.thread->index) != NULL) {
        catalog_select(catalog, call);
        map_put(&overrides->calls, catalog->hash, overrides);
    }
    Slice body = call_part_body(call, &call->parts.items[0]);
    if (row->class == CALL_SETUP && !call_failed(call) &&
        record_opens_with(body, "CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR") &&
        slice_find(body, "val=CUDNN_ATTR_VARIANT_PACK_OVERRIDE_") != NULL) {
        map_put(&overrides->threads, call->place.thread->index, overrides);
    }
}

bool shape_overrides_apply(const ShapeOverrides *overrides, Catalog *catalog, const Call *call) {
    if (overrides->calls.count == 0 || !call_computes(call)) {
        return false;
    }
    catalog_select(catalog, call);
    return map_get(&overrides->calls, catalog->hash) != NULL;
}

void shape_overrides_assume(Assumptions *assumptions) {
    assumptions_add(assumptions, "the shapes and strides that a variant pack overrides are not "
                                 "logged; the graph's own were used");
}

void shape_overrides_free(ShapeOverrides *overrides) {
    map_free(&overrides->threads);
    map_free(&overrides->calls);
}
