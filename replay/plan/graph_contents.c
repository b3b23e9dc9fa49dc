#include "replay/plan/graph_contents.h"

typedef struct {
    const Graph *graph;
    const GraphNode *node;
} Place;

// At least 1.
static uint64_t size_of(Place place, ApiSize size) {
    const GraphTensor *tensor = graph_node_tensor(place.graph, place.node, size.attribute);
    int64_t value = graph_value_or_zero(place.node, size.attribute).integer;
    if (tensor != NULL) {
        Integers dims = tensor->shape.dims;
        size_t at = size.axis >= 0 ? (size_t)size.axis : dims.count - (size_t)-size.axis;
        value = at < dims.count ? dims.items[at] : 1;
    }
    return value > 0 && value <= INT32_MAX ? (uint64_t)value : 1;
}

// Lengths are the full ones, and page tables go through all pages in turn.
static Fill fill_for_index(Place place, const IndexRule *rule, const DataType *type) {
    uint64_t n =
        size_of(place, rule->size) * size_of(place, rule->times) / size_of(place, rule->divided_by);
    switch (rule->kind) {
    case INDEX_LENGTHS:
        return fill_with_ramp(type, n, 0, 0);
    case INDEX_OFFSETS:
        return fill_with_ramp(type, 0, n, 0);
    case INDEX_CYCLE:
        return fill_with_ramp(type, 0, 1, n > 0 ? n : 1);
    case INDEX_COPY:
        return fill_with_ramp(
            type, (uint64_t)graph_value_or_zero(place.node, rule->size.attribute).integer, 0, 0);
    case INDEX_ZEROS:
        break;
    }
    return fill_with_ramp(type, 0, 0, 0);
}

static bool names_tensor(const ApiAttribute *attribute, const GraphValue *value, int64_t uid) {
    for (size_t i = 0; attribute_holds_tensors(attribute) && i < value->integers.count; i++) {
        if (value->integers.items[i] == uid) {
            return true;
        }
    }
    return false;
}

static void apply_use(Place place, const ApiAttribute *attribute, const GraphTensor *tensor,
                      Buffer *buffer) {
    if (attribute->content == CONTENT_INDEX) {
        // A length that serves several operations has to fit the shortest.
        Fill fill = fill_for_index(place, &attribute->index, tensor->shape.type);
        if (buffer->fill.kind != FILL_RAMP || fill.first < buffer->fill.first ||
            fill.modulus < buffer->fill.modulus) {
            buffer->fill = fill;
        }
    } else if (attribute->content != CONTENT_ANY) {
        buffer->fill = fill_for(tensor->shape.type, attribute->content);
    }
}

// The distance between two ragged offsets at full length, in the offsets' own units, for the tensor
// that needs the most. It is 0 if no tensor has these offsets, and UINT64_MAX if it overflows.
static uint64_t ragged_step(const Graph *graph, const GraphTensor *offsets) {
    uint64_t step = 0;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const GraphTensor *tensor = graph->tensors[t];
        const Tensor *shape = &tensor->shape;
        for (size_t i = 1; tensor->ragged_offsets == offsets && i < shape->dims.count; i++) {
            uint64_t reach = 0;
            if (__builtin_mul_overflow(shape->dims.items[i], shape->strides.items[i], &reach) ||
                tensor->ragged_multiplier < 1) {
                return UINT64_MAX;
            }
            uint64_t unit = (uint64_t)tensor->ragged_multiplier;
            uint64_t units = reach / unit + (reach % unit != 0);
            step = shape->dims.items[i] > 1 && units > step ? units : step;
            step = step > 0 ? step : 1;
        }
    }
    return step;
}

// The real offsets are not logged, so a ragged tensor gets room for full sequences.
static bool size_ragged(const Graph *graph, const GraphTensor *tensor, Buffer *buffer) {
    const GraphTensor *offsets = tensor->ragged_offsets;
    int64_t last_offset = 0;
    int64_t elements = 0;
    int64_t most = offsets->shape.type->bits < 64 ? INT32_MAX : INT64_MAX;
    buffer->size_exact = false;
    return tensor->shape.dims.count > 0 &&
           !__builtin_mul_overflow(ragged_step(graph, offsets), tensor->shape.dims.items[0],
                                   &last_offset) &&
           last_offset <= most &&
           !__builtin_mul_overflow(last_offset, tensor->ragged_multiplier, &elements) &&
           tensor_span(&(Tensor){tensor->shape.type, {&elements, 1}, {&(int64_t){1}, 1}},
                       &buffer->bytes);
}

bool graph_contents_choose(const Graph *graph, const GraphTensor *tensor, Buffer *buffer) {
    uint64_t step = ragged_step(graph, tensor);
    // A single number is a scale, and attention's kernels give NaN for a negative one.
    uint64_t elements = 0;
    bool is_scalar = tensor_elements(&tensor->shape, &elements) && elements == 1;
    buffer->fill = step > 0
                       ? fill_with_ramp(tensor->shape.type, 0, step, 0)
                       : fill_for(tensor->shape.type, is_scalar ? CONTENT_POSITIVE : CONTENT_ANY);
    for (size_t n = 0; n < graph->node_count; n++) {
        const GraphNode *node = &graph->nodes[n];
        for (size_t i = 0; i < node->row->attribute_count; i++) {
            if (names_tensor(&node->row->attributes[i], &node->values[i], tensor->uid)) {
                apply_use((Place){graph, node}, &node->row->attributes[i], tensor, buffer);
            }
        }
    }
    if (buffer->role == ROLE_OUTPUT) {
        buffer->fill.kind = FILL_NOTHING;
    }
    return tensor->ragged_offsets == NULL || size_ragged(graph, tensor, buffer);
}
