#include "model/patterns/wiring.h"

#include "base/memory.h"

static void connect_node(Wiring *wiring, const GraphNode *node) {
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        Integers uids = node->values[i].integers;
        for (size_t k = 0; attribute_holds_tensors(attribute) && k < uids.count; k++) {
            Wire *wire = wiring_find(wiring, uids.items[k]);
            if (wire != NULL && attribute->role == ROLE_OUTPUT) {
                wire->maker = node;
            } else if (wire != NULL && (wire->readers == NULL || wire->readers->node != node)) {
                Reader *reader = ARENA_NEW(&wiring->arena, Reader, 1);
                *reader = (Reader){node, wire->readers};
                wire->readers = reader;
            }
        }
    }
}

Wiring wiring_of(const Graph *graph) {
    Wiring wiring = {.graph = graph};
    wiring.wires = ARENA_NEW(&wiring.arena, Wire, graph->tensor_count);
    for (size_t t = 0; t < graph->tensor_count; t++) {
        wiring.wires[t].tensor = graph->tensors[t];
        map_put(&wiring.by_uid, (uint64_t)graph->tensors[t]->uid, &wiring.wires[t]);
    }
    for (size_t n = graph->node_count; n-- > 0;) {
        connect_node(&wiring, &graph->nodes[n]);
    }
    return wiring;
}

void wiring_free(Wiring *wiring) {
    map_free(&wiring->by_uid);
    arena_free(&wiring->arena);
}

Wire *wiring_find(const Wiring *wiring, int64_t uid) {
    return map_get(&wiring->by_uid, (uint64_t)uid);
}

Wire *wiring_at(const Wiring *wiring, const GraphNode *node, int attribute_id) {
    for (size_t i = 0; node != NULL && node->row != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        if (attribute->id == attribute_id && attribute_holds_tensors(attribute) &&
            node->values[i].integers.count > 0) {
            return wiring_find(wiring, node->values[i].integers.items[0]);
        }
    }
    return NULL;
}

static Wire *first_with_role(const Wiring *wiring, const GraphNode *node, Role role) {
    for (size_t i = 0; node != NULL && node->row != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        if (attribute_holds_tensors(attribute) && attribute->role == role &&
            node->values[i].integers.count > 0) {
            return wiring_find(wiring, node->values[i].integers.items[0]);
        }
    }
    return NULL;
}

Wire *wiring_input(const Wiring *wiring, const GraphNode *node) {
    return first_with_role(wiring, node, ROLE_INPUT);
}

Wire *wiring_output(const Wiring *wiring, const GraphNode *node) {
    return first_with_role(wiring, node, ROLE_OUTPUT);
}

Wire *wiring_other_operand(const Wiring *wiring, const GraphNode *node, const Wire *wire) {
    Wire *x = wiring_at(wiring, node, API_ATTR_OPERATION_POINTWISE_XDESC);
    return x == wire ? wiring_at(wiring, node, API_ATTR_OPERATION_POINTWISE_BDESC) : x;
}

Wire *wiring_before_views(const Wiring *wiring, Wire *wire) {
    enum { MOST_VIEWS = 8 };
    for (int i = 0; i < MOST_VIEWS && wire != NULL && node_is_view(wire->maker); i++) {
        wire = wiring_input(wiring, wire->maker);
    }
    return wire;
}

void wiring_mark(Wiring *wiring, Wire *wire, unsigned mark) {
    if (wire == NULL) {
        return;
    }
    Wire **pending = ARENA_NEW(&wiring->arena, Wire *, wiring->graph->tensor_count);
    size_t count = 0;
    wire->marks |= mark;
    pending[count++] = wire;
    while (count > 0) {
        for (const Reader *reader = pending[--count]->readers; reader != NULL;
             reader = reader->next) {
            Wire *output = wiring_output(wiring, reader->node);
            // GEN_INDEX takes only the shape of its input.
            if (output != NULL && (output->marks & mark) == 0 &&
                !node_has_flag(reader->node, OPERATION_PRODUCT) &&
                node_pointwise_mode(reader->node) != API_POINTWISE_GEN_INDEX) {
                output->marks |= mark;
                pending[count++] = output;
            }
        }
    }
}

bool node_is(const GraphNode *node, int descriptor_type) {
    return node != NULL && node->row != NULL && node->row->type == descriptor_type;
}

bool node_has_flag(const GraphNode *node, unsigned flags) {
    return node != NULL && node->row != NULL && (node->row->flags & flags) != 0;
}

int64_t node_pointwise_mode(const GraphNode *node) {
    const GraphValue *mode = node_is(node, API_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
                                 ? graph_value(node, API_ATTR_POINTWISE_MODE)
                                 : NULL;
    return mode != NULL ? mode->integer : -1;
}

bool node_is_reduction(const GraphNode *node, int64_t reduction) {
    const GraphValue *value = node_is(node, API_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
                                  ? graph_value(node, API_ATTR_REDUCTION_OPERATOR)
                                  : NULL;
    return value != NULL && value->integer == reduction;
}

bool node_is_view(const GraphNode *node) {
    return node_is(node, API_BACKEND_OPERATION_RESHAPE_DESCRIPTOR) ||
           node_is(node, API_BACKEND_OPERATION_TRANSPOSE_DESCRIPTOR) ||
           (node_pointwise_mode(node) == API_POINTWISE_IDENTITY && !node_has_factors(node));
}

bool node_has_factors(const GraphNode *node) {
    if (node == NULL) {
        return false;
    }
    const GraphValue *first = graph_value(node, API_ATTR_OPERATION_POINTWISE_ALPHA1);
    const GraphValue *second = graph_value(node, API_ATTR_OPERATION_POINTWISE_ALPHA2);
    return (first != NULL && first->real != 1) ||
           (second != NULL && second->real != 1 &&
            graph_value(node, API_ATTR_OPERATION_POINTWISE_BDESC) != NULL);
}

bool wire_is_input(const Wire *wire) {
    return wire != NULL && wire->maker == NULL &&
           (!wire->tensor->is_virtual || wire->tensor->is_constant);
}

bool wire_is_scalar(const Wire *wire) {
    return wire_is_input(wire) && integers_all_are(wire->tensor->shape.dims, 1);
}

int64_t wire_dimension(const Wire *wire, int axis) {
    int64_t rank = wire != NULL ? (int64_t)wire->tensor->shape.dims.count : 0;
    int64_t index = axis < 0 ? rank + axis : axis;
    return index >= 0 && index < rank ? wire->tensor->shape.dims.items[index] : -1;
}
