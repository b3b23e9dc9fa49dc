#include "model/computation/node_kind.h"

bool graph_node_is_pointwise(const GraphNode *node) {
    return node->row != NULL && node->row->type == API_BACKEND_OPERATION_POINTWISE_DESCRIPTOR;
}

const char *graph_node_kind(const GraphNode *node, Arena *arena) {
    bool is_pointwise = graph_node_is_pointwise(node);
    if (node->row != NULL && !is_pointwise) {
        return node->row->kind;
    }
    const char *mode = api_enumerator(
        slice_of("cudnnPointwiseMode_t"),
        is_pointwise ? graph_value_or_zero(node, API_ATTR_POINTWISE_MODE).integer : -1);
    Slice name = slice_of(mode != NULL ? mode : node->logged_type);
    name = slice_without_prefix(name, "CUDNN_POINTWISE_");
    name = slice_without_prefix(name, "CUDNN_BACKEND_OPERATION_");
    return arena_lowercase(arena, slice_without_suffix(name, "_DESCRIPTOR"));
}
