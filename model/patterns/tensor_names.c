#include "model/patterns/tensor_names.h"

#include <ctype.h>
#include <inttypes.h>

#include "model/patterns/attention_recognise.h"
#include "model/patterns/pointwise_operand.h"

// A name is passed along at most this many operations, which also ends the walk round a cycle.
enum { MOST_PASSED = 16 };

typedef struct {
    const Wiring *wiring;
    const char **names;
    Arena *arena;
} Naming;

static void propose(const Naming *naming, const Wire *wire, const char *name) {
    if (wire != NULL && !wire->tensor->is_virtual &&
        naming->names[wire - naming->wiring->wires] == NULL) {
        naming->names[wire - naming->wiring->wires] = name;
    }
}

// From the attribute's key in the JSON: "X" gives x, "matA" A, and "InvVariance" invVariance.
static const char *name_of_attribute(const char *keys, Arena *arena) {
    Slice key = slice_without_suffix((Slice){keys, strcspn(keys, "|")}, "Desc");
    if (slice_is_any(key, "matA|matB|matC")) {
        return arena_copy(arena, slice_without_prefix(key, "mat"));
    }
    char *name = (char *)arena_copy(arena, key);
    size_t lowered = key.size == 2 || slice_starts_with(key, "BN") ? 2 : 1;
    for (size_t i = 0; i < lowered; i++) {
        name[i] = (char)tolower((unsigned char)name[i]);
    }
    return name;
}

static bool passes_name(const GraphNode *node) {
    return node_pointwise_mode(node) >= 0 || node_is_view(node) ||
           node_is(node, API_BACKEND_OPERATION_SLICE_DESCRIPTOR) ||
           node_is(node, API_BACKEND_OPERATION_BLOCK_SCALE_DEQUANTIZE_DESCRIPTOR);
}

// The tensor that is scaled, shifted or converted to give this one.
static const Wire *source_of(const Wiring *wiring, const Wire *wire) {
    for (int i = 0;
         i < MOST_PASSED && wire != NULL && wire->tensor->is_virtual && passes_name(wire->maker);
         i++) {
        const Wire *first = wiring_input(wiring, wire->maker);
        // An activation's gradient is made from dY, and X only tells where it is 0.
        const Wire *gradient = wiring_at(wiring, wire->maker, API_ATTR_OPERATION_POINTWISE_DYDESC);
        bool is_second =
            first == pointwise_operand(wiring, wire->maker).wire || wire_is_scalar(first);
        wire = gradient != NULL ? gradient
               : is_second      ? wiring_other_operand(wiring, wire->maker, first)
                                : first;
    }
    return wire;
}

// The tensor that this one becomes, if there is just one.
static const Wire *result_of(const Wiring *wiring, const Wire *wire) {
    for (int i = 0; i < MOST_PASSED && wire != NULL && wire->tensor->is_virtual; i++) {
        const GraphNode *next = NULL;
        for (const Reader *reader = wire->readers; reader != NULL; reader = reader->next) {
            if (passes_name(reader->node) && next != NULL) {
                return NULL;
            }
            next = passes_name(reader->node) ? reader->node : next;
        }
        wire = wiring_output(wiring, next);
    }
    return wire;
}

static void name_by_attributes(const Naming *naming, const GraphNode *node) {
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        const Wire *wire = attribute->kind == ATTRIBUTE_TENSOR && attribute->json != NULL
                               ? wiring_at(naming->wiring, node, attribute->id)
                               : NULL;
        if (wire != NULL) {
            propose(naming,
                    attribute->role == ROLE_OUTPUT ? result_of(naming->wiring, wire)
                                                   : source_of(naming->wiring, wire),
                    name_of_attribute(attribute->json, naming->arena));
        }
    }
}

static void drop_shared_names(const Naming *naming) {
    Map first_by_name = {0};
    for (size_t t = 0; t < naming->wiring->graph->tensor_count; t++) {
        const char **name = &naming->names[t];
        uint64_t key = *name != NULL ? hash_slice(0, slice_of(*name)) : 0;
        const char **first = *name != NULL ? (const char **)map_get(&first_by_name, key) : NULL;
        if (first != NULL) {
            *first = *name = NULL;
        } else if (*name != NULL) {
            map_put(&first_by_name, key, (void *)name);
        }
    }
    map_free(&first_by_name);
}

static void name_by_operations(const Naming *naming) {
    const Graph *graph = naming->wiring->graph;
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        if (graph->node_count == 1 || (!passes_name(node) && reduction_name(node) == NULL)) {
            name_by_attributes(naming, node);
        }
    }
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        PointwiseOperand operand = pointwise_operand(naming->wiring, node);
        propose(naming, operand.wire, operand.name);
        propose(naming, wiring_output(naming->wiring, node), reduction_name(node));
    }
    drop_shared_names(naming);
}

const char *const *tensor_names_of(const Wiring *wiring, const Attention *attention, Arena *arena) {
    Naming naming = {wiring, ARENA_NEW(arena, const char *, wiring->graph->tensor_count), arena};
    if (attention == NULL) {
        name_by_operations(&naming);
        return naming.names;
    }
    // A tensor with several roles is named after the first.
    for (AttentionTensor role = ATTENTION_TENSORS; role-- > 0;) {
        if (attention->has[role]) {
            naming.names[wiring_find(wiring, attention->uids[role]) - wiring->wires] =
                attention_tensor_name(role);
        }
    }
    return naming.names;
}

const char *tensor_label(const Graph *graph, const GraphTensor *tensor, Arena *arena) {
    Wiring wiring = wiring_of(graph);
    const char *const *names = tensor_names_of(&wiring, attention_recognise(&wiring, arena), arena);
    wiring_free(&wiring);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        if (graph->tensors[t] == tensor && names[t] != NULL) {
            return arena_printf(arena, "tensor %" PRId64 " (%s)", tensor->uid, names[t]);
        }
    }
    return arena_printf(arena, "tensor %" PRId64, tensor->uid);
}
