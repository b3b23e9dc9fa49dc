#include "model/graph/graph.h"

GraphTensor *graph_tensor(const Graph *graph, int64_t uid) {
    for (size_t i = 0; i < graph->tensor_count; i++) {
        if (graph->tensors[i]->uid == uid) {
            return graph->tensors[i];
        }
    }
    return NULL;
}

const GraphValue *graph_value(const GraphNode *node, int attribute_id) {
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        if (node->row->attributes[i].id == attribute_id && node->values[i].present) {
            return &node->values[i];
        }
    }
    return NULL;
}

GraphValue graph_value_or_zero(const GraphNode *node, int attribute_id) {
    const GraphValue *value = graph_value(node, attribute_id);
    return value != NULL ? *value : (GraphValue){0};
}

const GraphTensor *graph_node_tensor(const Graph *graph, const GraphNode *node, int attribute_id) {
    const GraphValue *value = graph_value(node, attribute_id);
    return value != NULL && value->integers.count > 0
               ? graph_tensor(graph, value->integers.items[0])
               : NULL;
}

bool graph_node_accumulates(const GraphNode *node) {
    // 0 is also the id of a pointwise operation's mode.
    if (node->row == NULL || node->row->accumulates_by == 0) {
        return false;
    }
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        const GraphValue *value = &node->values[i];
        if (attribute->id == node->row->accumulates_by && value->present) {
            return attribute->kind == ATTRIBUTE_REAL ? value->real != 0 : value->integer >= 0;
        }
    }
    return false;
}

bool graph_sums_atomically(const Graph *graph) {
    size_t products = 0;
    unsigned flags = 0;
    for (size_t n = 0; n < graph->node_count; n++) {
        unsigned own = graph->nodes[n].row != NULL ? graph->nodes[n].row->flags : 0;
        products += (own & OPERATION_PRODUCT) != 0;
        flags |= own;
    }
    // More than two products are attention's backward pass, which adds up dQ with atomics.
    return (flags & OPERATION_ATOMIC) || products > 2 ||
           (products == 1 && (flags & OPERATION_ATOMIC_FUSED));
}

static bool visit_list(const UnknownAttribute *list, const char *owner, const GraphTensor *tensor,
                       UnknownVisitor visit, void *context) {
    while (list != NULL && visit(context, owner, tensor, list)) {
        list = list->next;
    }
    return list == NULL;
}

bool graph_visit_unknown(const Graph *graph, UnknownVisitor visit, void *context) {
    bool more = visit_list(graph->unknown, "the graph", NULL, visit, context) &&
                visit_list(graph->engine.unknown, "the engine", NULL, visit, context);
    for (size_t n = 0; more && n < graph->node_count; n++) {
        more =
            visit_list(graph->nodes[n].unknown, graph->nodes[n].logged_type, NULL, visit, context);
    }
    for (size_t i = 0; more && i < graph->tensor_count; i++) {
        more = visit_list(graph->tensors[i]->unknown, NULL, graph->tensors[i], visit, context);
    }
    return more;
}

Graph *graph_copy(const Graph *graph, Arena *arena) {
    Graph *copy = ARENA_NEW(arena, Graph, 1);
    *copy = *graph;
    copy->tensors = ARENA_NEW(arena, GraphTensor *, graph->tensor_count);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        copy->tensors[t] = ARENA_NEW(arena, GraphTensor, 1);
        *copy->tensors[t] = *graph->tensors[t];
    }
    for (size_t t = 0; t < graph->tensor_count; t++) {
        GraphTensor *tensor = copy->tensors[t];
        if (tensor->ragged_offsets != NULL) {
            tensor->ragged_offsets = graph_tensor(copy, tensor->ragged_offsets->uid);
        }
    }
    return copy;
}
