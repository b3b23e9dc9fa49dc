#include "replay/reference/movement.h"

// The axes from the largest stride to the smallest.
static void memory_order(const GraphTensor *tensor, int rank, int64_t order[REF_RANK]) {
    const int64_t *strides = tensor->shape.strides.items;
    for (int d = 0; d < rank; d++) {
        int at = d;
        for (; at > 0 && strides[order[at - 1]] < strides[d]; at--) {
            order[at] = order[at - 1];
        }
        order[at] = d;
    }
}

static bool last_axis_is_inner(const GraphTensor *tensor, int rank) {
    return tensor->shape.strides.items[rank - 1] < tensor->shape.strides.items[rank - 2];
}

// Attention transposes with a reshape, and the frontend gives the result strides that need not
// match its input's.
static bool transposes_matrices(Node node, const GraphTensor *x, const GraphTensor *y) {
    RefShape from = tensor_shape(node.builder, x);
    RefShape to = tensor_shape(node.builder, y);
    int rank = from.rank;
    if (graph_matmul_count(node.graph) < 2 || rank < 2 || to.rank != rank) {
        return false;
    }
    RefShape swapped = from;
    swapped.dims[rank - 2] = from.dims[rank - 1];
    swapped.dims[rank - 1] = from.dims[rank - 2];
    return shapes_equal(swapped, to) &&
           (!shapes_equal(from, to) || last_axis_is_inner(x, rank) != last_axis_is_inner(y, rank));
}

// The same memory, seen through other dimensions and strides.
static RefId view_as(Builder *builder, RefId value, const GraphTensor *x, const GraphTensor *y) {
    RefShape shape = tensor_shape(builder, y);
    RefShape in_memory = shape;
    int64_t order[REF_RANK];
    int64_t back[REF_RANK];
    memory_order(x, shape_of(builder, value).rank, order);
    value = build_transpose(builder, value, order);
    memory_order(y, shape.rank, order);
    for (int d = 0; d < shape.rank; d++) {
        in_memory.dims[d] = shape.dims[order[d]];
        back[order[d]] = d;
    }
    return build_transpose(builder, build_reshape(builder, value, in_memory), back);
}

void lower_reshape(Node node) {
    Builder *builder = node.builder;
    const GraphTensor *x = node_tensor(node, OF(RESHAPE_XDESC));
    const GraphTensor *y = node_tensor(node, OF(RESHAPE_YDESC));
    RefShape shape = node_shape(node, OF(RESHAPE_YDESC));
    RefId value = build_broadcast(builder, node_input(node, OF(RESHAPE_XDESC)),
                                  node_shape(node, OF(RESHAPE_XDESC)));
    if (builder->failed || x->shape.strides.count != x->shape.dims.count ||
        y->shape.strides.count != y->shape.dims.count) {
        builder_fail(builder, "the strides of its reshape are not known");
        return;
    }
    value = node_integer(node, OF(RESHAPE_MODE)) == API_RESHAPE_LOGICAL
                ? build_reshape(builder, value, shape)
            : transposes_matrices(node, x, y)
                ? build_swap_axes(builder, value, shape.rank - 2, shape.rank - 1)
                : view_as(builder, value, x, y);
    node_output(node, OF(RESHAPE_YDESC), value);
}

void lower_transpose(Node node) {
    RefId x = node_input(node, OF(TRANSPOSE_XDESC));
    Integers order = node_integers(node, OF(TRANSPOSE_PERMUTATION));
    node_output(node, OF(TRANSPOSE_YDESC),
                order.count == (size_t)shape_of(node.builder, x).rank
                    ? build_transpose(node.builder, x, order.items)
                    : builder_fail(node.builder, "a transpose does not name each axis once"));
}

void lower_slice(Node node) {
    RefId value = node_input(node, OF(SLICE_XDESC));
    RefShape shape = node_shape(node, OF(SLICE_YDESC));
    Integers first = node_integers(node, OF(SLICE_START_INDICES));
    Integers steps = node_integers(node, OF(SLICE_STRIDES));
    for (size_t d = 0; d < (size_t)shape.rank; d++) {
        value = build_slice(node.builder, value, (int)d, d < first.count ? first.items[d] : 0,
                            shape.dims[d], d < steps.count ? steps.items[d] : 1);
    }
    node_output(node, OF(SLICE_YDESC), value);
}

void lower_concat(Node node) {
    Builder *builder = node.builder;
    Integers uids = node_integers(node, OF(CONCAT_INPUT_DESCS));
    RefId *parts = ARENA_NEW(&builder->scratch, RefId, uids.count);
    for (size_t i = 0; i < uids.count; i++) {
        const GraphTensor *tensor = graph_tensor(node.graph, uids.items[i]);
        if (tensor == NULL) {
            builder_fail(builder, "its concat lacks a tensor");
        } else if (graph_node_accumulates(node.node) &&
                   node_integer(node, OF(CONCAT_INPLACE_INDEX)) == (int64_t)i) {
            // The caller promises that this part lies in the output already.
            parts[i] = build_broadcast(builder, build_constant(builder, NAN),
                                       tensor_shape(builder, tensor));
        } else {
            parts[i] = tensor_value(builder, tensor);
        }
    }
    node_output(node, OF(CONCAT_OUTPUT_DESC),
                build_concat(builder, parts, uids.count,
                             (int)ref_min(node_integer(node, OF(CONCAT_AXIS)), REF_RANK)));
}

RefId build_paged_load(Builder *builder, RefId container, RefId table, int64_t length) {
    RefType compute_type = builder->compute_type;
    builder->compute_type = REF_INT64;
    RefId position = build_position(builder, 2, length);
    RefId block_length = build_constant(builder, (double)shape_of(builder, container).dims[2]);
    RefId page = build_binary(builder, REF_DIV, position, block_length);
    RefId places[2];
    places[0] = build_gather(builder, table, 1, (const int[]){2}, &page, -1);
    places[1] = build_binary(builder, REF_MOD, position, block_length);
    builder->compute_type = compute_type;
    return build_gather(builder, container, 2, (const int[]){0, 2}, places, NAN);
}

void lower_paged_cache_load(Node node) {
    Builder *builder = node.builder;
    RefId container = node_input(node, OF(PAGED_CACHE_LOAD_CONTAINER_DESC));
    RefShape shape = node_shape(node, OF(PAGED_CACHE_LOAD_YDESC));
    const GraphTensor *y = node_tensor(node, OF(PAGED_CACHE_LOAD_YDESC));
    if (builder->failed || shape.rank != 4 || y->shape.strides.count != 4) {
        builder_fail(builder, "its paged cache does not have four dimensions");
        return;
    }
    // The keys are loaded transposed.
    bool transposes = shape.dims[2] == shape.dims[3]
                          ? !last_axis_is_inner(y, 4)
                          : shape.dims[3] != shape_of(builder, container).dims[3];
    RefId value =
        build_paged_load(builder, container, node_input(node, OF(PAGED_CACHE_LOAD_PAGE_TABLE_DESC)),
                         shape.dims[transposes ? 3 : 2]);
    node_output(node, OF(PAGED_CACHE_LOAD_YDESC),
                transposes ? build_swap_axes(builder, value, 2, 3) : value);
}
