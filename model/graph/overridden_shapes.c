#include "model/graph/overridden_shapes.h"

typedef struct {
    const Tensor *declared;
    GraphTensor *actual;
    int64_t *dims; // those of `actual`, while they may still follow other tensors; else NULL
} Resized;

typedef struct {
    Resized *tensor;
    int attribute;
    bool is_output;
} Port;

typedef VECTOR(Port) Ports;

static void list_ports(const GraphNode *node, const Map *by_uid, Ports *ports) {
    ports->count = 0;
    for (size_t i = 0; node->row != NULL && i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        Integers uids = node->values[i].integers;
        Resized *tensor = attribute->kind == ATTRIBUTE_TENSOR && uids.count > 0
                              ? map_get(by_uid, (uint64_t)uids.items[0])
                              : NULL;
        if (tensor != NULL) {
            VECTOR_PUSH(ports, ((Port){tensor, attribute->id, attribute->role != ROLE_INPUT}));
        }
    }
}

// In C = A times B, the rows of C are those of A, and its columns are those of B.
static bool shares_axis(const GraphNode *node, const Port *a, const Port *b, size_t from_end) {
    if (node->row->flags & OPERATION_CONVOLUTION) {
        return a->is_output != b->is_output;
    }
    if ((node->row->flags & OPERATION_MATMUL) == 0 || from_end > 1) {
        return true;
    }
    int factor = from_end == 1 ? API_ATTR_OPERATION_MATMUL_ADESC : API_ATTR_OPERATION_MATMUL_BDESC;
    return (a->attribute == factor && b->is_output) || (b->attribute == factor && a->is_output);
}

// Returns whether a size changed. A size of 1 in an input may be a broadcast, and stays.
static bool follow(const GraphNode *node, const Port *to, const Port *from) {
    Integers declared = to->tensor->declared->dims;
    Integers before = from->tensor->declared->dims;
    Integers after = from->tensor->actual->shape.dims;
    if (to->tensor->dims == NULL || before.count != declared.count || after.count != before.count) {
        return false;
    }
    bool changed = false;
    for (size_t d = 0; d < declared.count; d++) {
        if (to->tensor->dims[d] == declared.items[d] && before.items[d] == declared.items[d] &&
            after.items[d] != before.items[d] && (declared.items[d] > 1 || to->is_output) &&
            shares_axis(node, to, from, declared.count - 1 - d)) {
            to->tensor->dims[d] = after.items[d];
            changed = true;
        }
    }
    return changed;
}

static void resize_virtual_tensors(const Graph *graph, const Map *by_uid) {
    Ports ports = {0};
    for (bool changed = true; changed;) {
        changed = false;
        for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count;
             node++) {
            list_ports(node, by_uid, &ports);
            for (size_t i = 0; i < ports.count * ports.count; i++) {
                changed |=
                    follow(node, &ports.items[i / ports.count], &ports.items[i % ports.count]);
            }
        }
    }
    VECTOR_FREE(&ports);
}

// Packs the new sizes in the order of the declared strides.
static Integers packed_strides(const Tensor *declared, const int64_t *dims, Arena *arena) {
    const int64_t *old = declared->strides.items;
    int64_t *strides = ARENA_NEW(arena, int64_t, declared->strides.count);
    for (size_t d = 0; d < declared->strides.count; d++) {
        uint64_t stride = 1;
        for (size_t inner = 0; inner < declared->strides.count; inner++) {
            bool is_inner = old[inner] < old[d] || (old[inner] == old[d] && inner > d);
            stride *= is_inner ? (uint64_t)dims[inner] : 1;
        }
        strides[d] = (int64_t)stride;
    }
    return (Integers){strides, declared->strides.count};
}

const Graph *graph_with_overrides(const Graph *declared, const ShapeOverride *overrides,
                                  size_t count, Arena *arena) {
    Graph *graph = graph_copy(declared, arena);
    Resized *tensors = ARENA_NEW(arena, Resized, graph->tensor_count);
    Map by_uid = {0};
    for (size_t t = 0; t < graph->tensor_count; t++) {
        GraphTensor *actual = graph->tensors[t];
        tensors[t] = (Resized){&declared->tensors[t]->shape, actual, NULL};
        if (actual->is_virtual) {
            actual->shape.dims = integers_copy(actual->shape.dims, arena);
            tensors[t].dims = (int64_t *)actual->shape.dims.items;
        }
        map_put(&by_uid, (uint64_t)actual->uid, &tensors[t]);
    }
    for (size_t i = 0; i < count; i++) {
        Resized *tensor = map_get(&by_uid, (uint64_t)overrides[i].uid);
        if (tensor != NULL) {
            tensor->actual->shape.dims = overrides[i].dims;
            tensor->actual->shape.strides = overrides[i].strides;
            tensor->dims = NULL;
        }
    }
    resize_virtual_tensors(graph, &by_uid);
    for (const Resized *tensor = tensors; tensor < tensors + graph->tensor_count; tensor++) {
        Tensor *shape = &tensor->actual->shape;
        if (tensor->dims != NULL && !integers_same(shape->dims, tensor->declared->dims)) {
            shape->strides = packed_strides(tensor->declared, tensor->dims, arena);
        }
    }
    map_free(&by_uid);
    return graph;
}
