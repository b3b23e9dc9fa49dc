#include "replay/plan/graph_contents.h"

static bool names_tensor(const ApiAttribute *attribute, const GraphValue *value, int64_t uid) {
    bool holds_tensors =
        attribute->kind == ATTRIBUTE_TENSOR || attribute->kind == ATTRIBUTE_TENSORS;
    for (size_t i = 0; holds_tensors && i < value->integers.count; i++) {
        if (value->integers.items[i] == uid) {
            return true;
        }
    }
    return false;
}

static bool accumulates(const GraphNode *node) {
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const char *name = node->row->attributes[i].json;
        if (name != NULL && strcmp(name, "beta") == 0 && node->values[i].real != 0) {
            return true;
        }
    }
    return false;
}

void graph_contents_choose(const Graph *graph, const GraphTensor *tensor, Buffer *buffer) {
    buffer->role = ROLE_INPUT;
    buffer->fill = fill_for(tensor->shape.type, CONTENT_ANY);
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        for (size_t i = 0; i < node->row->attribute_count; i++) {
            const ApiAttribute *attribute = &node->row->attributes[i];
            if (!names_tensor(attribute, &node->values[i], tensor->uid)) {
                continue;
            }
            if (attribute->role == ROLE_OUTPUT) {
                buffer->role = accumulates(node) ? ROLE_UPDATE : ROLE_OUTPUT;
            } else if (attribute->content != CONTENT_ANY) {
                buffer->fill = fill_for(tensor->shape.type, attribute->content);
            }
        }
    }
    if (buffer->role == ROLE_OUTPUT) {
        buffer->fill.kind = FILL_NOTHING;
    }
}
