#include "model/graph/graph_builder.h"

#include "base/map.h"

static void *grown(Arena *arena, const void *items, size_t count, size_t room, size_t item_size) {
    void *copy = arena_alloc(arena, room, item_size);
    return count > 0 ? memcpy(copy, items, count * item_size) : copy;
}

void graph_reserve(GraphBuilder *builder, size_t nodes, size_t tensors) {
    Graph *graph = builder->graph;
    if (nodes > builder->node_room) {
        builder->node_room = nodes < GRAPH_NODE_LIMIT ? nodes : GRAPH_NODE_LIMIT;
        graph->nodes = grown(builder->arena, graph->nodes, graph->node_count, builder->node_room,
                             sizeof(GraphNode));
    }
    if (tensors > builder->tensor_room) {
        builder->tensor_room = tensors < GRAPH_TENSOR_LIMIT ? tensors : GRAPH_TENSOR_LIMIT;
        graph->tensors = grown(builder->arena, graph->tensors, graph->tensor_count,
                               builder->tensor_room, sizeof(GraphTensor *));
    }
}

GraphNode *graph_add_node(GraphBuilder *builder, Slice logged_type, Nesting nesting) {
    Graph *graph = builder->graph;
    if (graph->node_count == GRAPH_NODE_LIMIT) {
        error_format(builder->error, "its graph has more than %d operations", GRAPH_NODE_LIMIT);
        return NULL;
    }
    if (graph->node_count == builder->node_room) {
        graph_reserve(builder, 2 * graph->node_count + 2, 0);
    }
    const ApiOperation *row = api_operation(logged_type);
    GraphNode *node = &graph->nodes[graph->node_count++];
    *node = (GraphNode){
        .logged_type = row != NULL ? row->logged : arena_copy(builder->arena, logged_type),
        .row = row,
        .values = ARENA_NEW(builder->arena, GraphValue, row != NULL ? row->attribute_count : 0),
        .number = (int)graph->node_count,
        .nesting = nesting,
    };
    return node;
}

GraphTensor *graph_add_tensor(GraphBuilder *builder, const GraphTensor *tensor) {
    Graph *graph = builder->graph;
    if (graph->tensor_count == GRAPH_TENSOR_LIMIT) {
        error_format(builder->error, "its graph has more than %d tensors", GRAPH_TENSOR_LIMIT);
        return NULL;
    }
    if (graph->tensor_count == builder->tensor_room) {
        graph_reserve(builder, 0, 2 * graph->tensor_count + 8);
    }
    GraphTensor *added = ARENA_NEW(builder->arena, GraphTensor, 1);
    *added = *tensor;
    return graph->tensors[graph->tensor_count++] = added;
}

void unknown_attribute_add(const UnknownAttribute **list, Arena *arena, Slice name, Slice value,
                           bool from_json) {
    UnknownAttribute *last = NULL;
    size_t count = 0;
    for (const UnknownAttribute *at = *list; at != NULL; at = at->next, count++) {
        if (slice_is(name, at->name)) {
            return;
        }
        last = (UnknownAttribute *)at;
    }
    if (count >= UNKNOWN_ATTRIBUTE_LIMIT) {
        last->name = "(more attributes than are kept)";
        last->value =
            arena_printf(arena, "%016llx",
                         (unsigned long long)hash_slice(
                             hash_slice(hash_slice(0, slice_of(last->value)), name), value));
        last->from_json |= from_json;
        return;
    }
    UnknownAttribute *added = ARENA_NEW(arena, UnknownAttribute, 1);
    *added = (UnknownAttribute){arena_copy(arena, name), arena_copy(arena, value), from_json, NULL};
    *(last != NULL ? &last->next : list) = added;
}
