// Each tensor starts with the hash of its shape. In every round a node takes in its tensors'
// hashes, and a tensor those of the nodes that use it, so that the wiring nearby comes to count.
// Sums make the order irrelevant.
#include "model/computation/graph_shape.h"

enum { ROUNDS = 3 };

typedef struct {
    uint64_t now, next;
} Colour;

static uint64_t hash_node(const GraphNode *node, const Map *colours) {
    uint64_t hash = hash_slice(0, slice_of(node->logged_type));
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        const GraphValue *value = &node->values[i];
        hash = hash_slice(hash_number(hash, (uint64_t)value->integer),
                          (Slice){(const char *)&value->real, sizeof value->real});
        for (size_t k = 0; k < value->integers.count; k++) {
            uint64_t item = (uint64_t)value->integers.items[k];
            const Colour *colour =
                attribute_holds_tensors(&node->row->attributes[i]) ? map_get(colours, item) : NULL;
            hash = hash_number(hash, colour != NULL ? colour->now : item);
        }
    }
    return hash;
}

static void colour_tensors(const GraphNode *node, uint64_t hash, const Map *colours) {
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        Integers uids = attribute_holds_tensors(&node->row->attributes[i])
                            ? node->values[i].integers
                            : (Integers){0};
        for (size_t k = 0; k < uids.count; k++) {
            ((Colour *)map_get(colours, (uint64_t)uids.items[k]))->next += hash_number(hash, i);
        }
    }
}

uint64_t graph_shape_hash(const Graph *graph, Arena *arena) {
    Colour *all = ARENA_NEW(arena, Colour, graph->tensor_count);
    Map colours = {0};
    for (size_t t = 0; t < graph->tensor_count; t++) {
        all[t].next = tensor_hash(graph->tensors[t]->is_virtual, &graph->tensors[t]->shape);
        map_put(&colours, (uint64_t)graph->tensors[t]->uid, &all[t]);
    }
    uint64_t sum = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t t = 0; t < graph->tensor_count; t++) {
            all[t].now = all[t].next;
        }
        for (size_t n = 0; n < graph->node_count; n++) {
            uint64_t hash = hash_node(&graph->nodes[n], &colours);
            colour_tensors(&graph->nodes[n], hash, &colours);
            sum += hash;
        }
    }
    map_free(&colours);
    return sum | 1;
}
