// The graph is walked depth first from its final operations, through the inputs in the order of
// each row. Only the final operations need sorting, and they are sorted by what leads up to them.
#include "model/computation/graph_order.h"

typedef struct {
    const GraphNode *node;
    size_t given_at;
    uint64_t wiring, contents; // hashes of all that leads up to it, without and with the values
    bool is_hashed, is_numbered, is_used;
} NodeState;

typedef struct {
    const GraphTensor *tensor;
    NodeState *producer; // NULL for an input of the graph
    size_t index;
    bool is_numbered;
} TensorLink;

static TensorLink *link_of(const GraphOrder *order, int64_t uid) {
    return map_get(&order->links, (uint64_t)uid);
}

static Integers uids_in(const GraphNode *node, size_t attribute) {
    return attribute_holds_tensors(&node->row->attributes[attribute])
               ? node->values[attribute].integers
               : (Integers){0};
}

static size_t attribute_count(const GraphNode *node) {
    return node->row != NULL ? node->row->attribute_count : 0;
}

static void hash_node(const GraphOrder *order, NodeState *state) {
    const GraphNode *node = state->node;
    state->is_hashed = true;
    state->wiring = hash_slice(0, slice_of(node->logged_type));
    for (size_t i = 0; i < attribute_count(node); i++) {
        const GraphValue *value = &node->values[i];
        Integers uids = uids_in(node, i);
        if (value->integer != 0 || value->real != 0) {
            state->contents = hash_slice(state->contents + i + (uint64_t)value->integer,
                                         (Slice){(const char *)&value->real, sizeof value->real});
        }
        for (size_t k = 0; k < uids.count; k++) {
            const TensorLink *link = link_of(order, uids.items[k]);
            NodeState *producer = link->producer != state ? link->producer : NULL;
            if (producer != NULL && !producer->is_hashed) {
                hash_node(order, producer);
            }
            if (producer != NULL) {
                producer->is_used = true;
                state->contents += producer->contents;
            }
            state->wiring = hash_number(state->wiring + i, producer != NULL ? producer->wiring : 0);
            state->contents = tensor_hash(state->contents, &link->tensor->shape);
        }
    }
}

static void number_tensor(GraphOrder *order, TensorLink *link) {
    if (link->is_numbered) {
        return;
    }
    link->is_numbered = true;
    link->index = order->tensor_count;
    order->tensors[order->tensor_count++] = link->tensor;
    if (link->tensor->ragged_offsets != NULL) {
        number_tensor(order, link_of(order, link->tensor->ragged_offsets->uid));
    }
}

static void number_node(GraphOrder *order, NodeState *state) {
    const GraphNode *node = state->node;
    if (state->is_numbered) {
        return;
    }
    state->is_numbered = true;
    for (size_t i = 0; i < attribute_count(node); i++) {
        Integers uids = uids_in(node, i);
        for (size_t k = 0; k < uids.count; k++) {
            TensorLink *link = link_of(order, uids.items[k]);
            if (link->producer != NULL) {
                number_node(order, link->producer);
            }
            number_tensor(order, link);
        }
    }
    order->nodes[order->node_count++] = node;
}

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

// Operations whose results are used come last. They are left over only in a graph with a cycle.
static int final_nodes_first(const void *one, const void *other) {
    const NodeState *a = *(NodeState *const *)one;
    const NodeState *b = *(NodeState *const *)other;
    return a->is_used != b->is_used     ? compare_numbers(a->is_used, b->is_used)
           : a->wiring != b->wiring     ? compare_numbers(a->wiring, b->wiring)
           : a->contents != b->contents ? compare_numbers(a->contents, b->contents)
                                        : compare_numbers(a->given_at, b->given_at);
}

static NodeState *link_outputs(const GraphOrder *order, const GraphNode *node, size_t given_at,
                               Arena *arena) {
    NodeState *state = ARENA_NEW(arena, NodeState, 1);
    *state = (NodeState){node, .given_at = given_at};
    for (size_t i = 0; i < attribute_count(node); i++) {
        Integers uids = uids_in(node, i);
        for (size_t k = 0; node->row->attributes[i].role != ROLE_INPUT && k < uids.count; k++) {
            link_of(order, uids.items[k])->producer = state;
        }
    }
    return state;
}

GraphOrder graph_order_of(const Graph *graph, Arena *arena) {
    GraphOrder order = {.nodes = ARENA_NEW(arena, const GraphNode *, graph->node_count),
                        .tensors = ARENA_NEW(arena, const GraphTensor *, graph->tensor_count)};
    TensorLink *links = ARENA_NEW(arena, TensorLink, graph->tensor_count);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        links[t].tensor = graph->tensors[t];
        map_put(&order.links, (uint64_t)graph->tensors[t]->uid, &links[t]);
    }
    NodeState **states = ARENA_NEW(arena, NodeState *, graph->node_count);
    for (size_t n = 0; n < graph->node_count; n++) {
        states[n] = link_outputs(&order, &graph->nodes[n], n, arena);
    }
    for (size_t n = 0; n < graph->node_count; n++) {
        if (!states[n]->is_hashed) {
            hash_node(&order, states[n]);
        }
    }
    qsort((void *)states, graph->node_count, sizeof *states, final_nodes_first);
    for (size_t n = 0; n < graph->node_count; n++) {
        number_node(&order, states[n]);
    }
    for (size_t t = 0; t < graph->tensor_count; t++) {
        number_tensor(&order, &links[t]);
    }
    return order;
}

size_t graph_order_index(const GraphOrder *order, int64_t uid) {
    return link_of(order, uid)->index;
}

void graph_order_free(GraphOrder *order) {
    map_free(&order->links);
}
