#include "replay/plan/graph_contents.h"

typedef struct {
    const Graph *graph;
    const GraphNode *node;
} Place;

// A dimension of one of the node's tensors, counted from the end if negative; at least 1.
static uint64_t dimension(Place place, int attribute_id, int index) {
    const GraphTensor *tensor = graph_node_tensor(place.graph, place.node, attribute_id);
    Integers dims = tensor != NULL ? tensor->shape.dims : (Integers){0};
    size_t at = index >= 0 ? (size_t)index : dims.count - (size_t)-index;
    return at < dims.count && dims.items[at] > 0 && dims.items[at] <= INT32_MAX
               ? (uint64_t)dims.items[at]
               : 1;
}

static uint64_t integer(Place place, int attribute_id) {
    const GraphValue *value = graph_value(place.node, attribute_id);
    return value != NULL ? (uint64_t)value->integer : 0;
}

static uint64_t at_least_one(uint64_t value) {
    return value > 0 ? value : 1;
}

// Lengths are the full ones, and page tables go through all pages in turn.
static Fill fill_for_index(Place place, int id, const GraphTensor *tensor) {
    const DataType *type = tensor->shape.type;
    uint64_t top_k = at_least_one(integer(place, API_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOP_K));
    uint64_t tokens = dimension(place, API_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_DESC, 1);
    uint64_t constant = 0;
    switch (id) {
    case API_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC:
        constant = dimension(place, API_ATTR_OPERATION_MATMUL_CDESC, -2);
        break;
    case API_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC:
        constant = dimension(place, API_ATTR_OPERATION_MATMUL_CDESC, -1);
        break;
    case API_ATTR_OPERATION_MATMUL_GEMM_K_OVERRIDE_DESC:
        constant = dimension(place, API_ATTR_OPERATION_MATMUL_ADESC, -1);
        break;
    case API_ATTR_OPERATION_PAGED_CACHE_LOAD_SEQUENCE_DESC:
        constant = dimension(place, API_ATTR_OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC, 2) *
                   dimension(place, API_ATTR_OPERATION_PAGED_CACHE_LOAD_CONTAINER_DESC, 2);
        break;
    case API_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_QDESC:
        constant = dimension(place, API_ATTR_OPERATION_SDPA_FWD_QDESC, 2);
        break;
    case API_ATTR_OPERATION_SDPA_FWD_SEQ_LEN_KVDESC:
        constant = dimension(place, API_ATTR_OPERATION_SDPA_FWD_VDESC, 2) *
                   dimension(place, API_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_VDESC, 2);
        break;
    case API_ATTR_OPERATION_SDPA_BWD_SEQ_LEN_QDESC:
        constant = dimension(place, API_ATTR_OPERATION_SDPA_BWD_QDESC, 2);
        break;
    case API_ATTR_OPERATION_SDPA_BWD_SEQ_LEN_KVDESC:
        constant = dimension(place, API_ATTR_OPERATION_SDPA_BWD_VDESC, 2);
        break;
    case API_ATTR_OPERATION_SIGNAL_FLAGDESC:
        // Nothing else will ever set the flag that a wait is for.
        constant = integer(place, API_ATTR_OPERATION_SIGNAL_VALUE);
        break;
    case API_ATTR_OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC:
        return fill_with_ramp(
            type, 0, 1, dimension(place, API_ATTR_OPERATION_PAGED_CACHE_LOAD_CONTAINER_DESC, 0));
    case API_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_KDESC:
        return fill_with_ramp(type, 0, 1, dimension(place, API_ATTR_OPERATION_SDPA_FWD_KDESC, 0));
    case API_ATTR_OPERATION_SDPA_FWD_PAGE_TABLE_VDESC:
        return fill_with_ramp(type, 0, 1, dimension(place, API_ATTR_OPERATION_SDPA_FWD_VDESC, 0));
    case API_ATTR_OPERATION_MOE_GROUPED_MATMUL_FIRST_TOKEN_OFFSET_DESC:
        return fill_with_ramp(type, 0, tokens / dimension(place, id, 0), 0);
    case API_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_INDEX_DESC:
        return fill_with_ramp(type, 0, 1, at_least_one(tokens / top_k));
    case API_ATTR_OPERATION_MOE_GROUPED_MATMUL_TOKEN_KS_DESC:
        return fill_with_ramp(type, 0, 1, top_k);
    default:
        break;
    }
    return fill_with_ramp(type, constant, 0, 0);
}

static bool names_tensor(const ApiAttribute *attribute, const GraphValue *value, int64_t uid) {
    for (size_t i = 0; attribute_holds_tensors(attribute) && i < value->integers.count; i++) {
        if (value->integers.items[i] == uid) {
            return true;
        }
    }
    return false;
}

static bool accumulates(const GraphNode *node) {
    for (size_t i = 0; i < node->row->attribute_count; i++) {
        const ApiAttribute *attribute = &node->row->attributes[i];
        if (!attribute->inner && attribute->json != NULL && strcmp(attribute->json, "beta") == 0) {
            return node->values[i].real != 0;
        }
    }
    // An input that is concatenated in place lies in the output already.
    const GraphValue *in_place = graph_value(node, API_ATTR_OPERATION_CONCAT_INPLACE_INDEX);
    return in_place != NULL && in_place->integer >= 0;
}

static void apply_use(Place place, const ApiAttribute *attribute, const GraphTensor *tensor,
                      Buffer *buffer) {
    if (attribute->role != ROLE_INPUT) {
        buffer->role = accumulates(place.node) ? ROLE_UPDATE : attribute->role;
    }
    if (attribute->content == CONTENT_INDEX) {
        // A length that serves several operations has to fit the shortest.
        Fill fill = fill_for_index(place, attribute->id, tensor);
        if (buffer->fill.kind != FILL_RAMP || fill.first < buffer->fill.first ||
            fill.modulus < buffer->fill.modulus) {
            buffer->fill = fill;
        }
    } else if (attribute->content != CONTENT_ANY) {
        buffer->fill = fill_for(tensor->shape.type, attribute->content);
    }
}

// The elements that one batch entry takes at full length, in the largest tensor with these offsets.
// 0 if none has them, and UINT64_MAX if it is too many to count.
static uint64_t ragged_step(const Graph *graph, const GraphTensor *offsets) {
    uint64_t step = 0;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Tensor *shape = &graph->tensors[t]->shape;
        for (size_t i = 1; graph->tensors[t]->ragged_offsets == offsets && i < shape->dims.count;
             i++) {
            uint64_t reach = 0;
            if (__builtin_mul_overflow(shape->dims.items[i], shape->strides.items[i], &reach)) {
                return UINT64_MAX;
            }
            step = shape->dims.items[i] > 1 && reach > step ? reach : step;
            step = step > 0 ? step : 1;
        }
    }
    return step;
}

// The real offsets are not logged, so a ragged tensor gets room for full sequences.
static bool size_ragged(const Graph *graph, const GraphTensor *tensor, Buffer *buffer) {
    const GraphTensor *offsets = tensor->ragged_offsets;
    int64_t elements = 0;
    int64_t most = offsets->shape.type->bits < 64 ? INT32_MAX : INT64_MAX;
    buffer->size_exact = false;
    return tensor->shape.dims.count > 0 &&
           !__builtin_mul_overflow(ragged_step(graph, offsets), tensor->shape.dims.items[0],
                                   &elements) &&
           elements <= most &&
           tensor_span(&(Tensor){tensor->shape.type, {&elements, 1}, {&(int64_t){1}, 1}},
                       &buffer->bytes);
}

bool graph_contents_choose(const Graph *graph, const GraphTensor *tensor, Buffer *buffer) {
    uint64_t step = ragged_step(graph, tensor);
    // A single number is a scale, and attention's kernels give NaN for a negative one.
    uint64_t elements = 0;
    bool is_scalar = tensor_elements(&tensor->shape, &elements) && elements == 1;
    buffer->role = ROLE_INPUT;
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
