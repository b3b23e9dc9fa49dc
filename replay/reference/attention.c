#include "replay/reference/attention.h"

#include "replay/reference/matmul.h"
#include "replay/reference/movement.h"
#include "replay/reference/reduction.h"

// The id of an attribute that the forward and the backward operation both have.
#define EITHER(node, name) (is_backward(node) ? OF(SDPA_BWD_##name) : OF(SDPA_FWD_##name))

static bool is_backward(Node node) {
    return node.node->row->type == API_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR;
}

static RefId times_if_given(Builder *builder, RefId x, RefId factor) {
    return factor != 0 ? build_binary(builder, REF_MUL, x, factor) : x;
}

static RefShape rows_of(const Builder *builder, RefId matrices) {
    RefShape shape = shape_of(builder, matrices);
    shape.dims[shape.rank > 0 ? shape.rank - 1 : 0] = 1;
    return shape;
}

Softmax build_softmax(Builder *builder, RefId scores, RefId sink) {
    RefShape rows = rows_of(builder, scores);
    Softmax softmax = {.largest = build_reduce(builder, REF_MAX, scores, rows)};
    if (sink != 0) {
        softmax.largest = build_binary(builder, REF_MAX, softmax.largest, sink);
    }
    RefId weights = build_unary(builder, REF_EXP, build_exponent(builder, scores, softmax.largest));
    softmax.sum = build_reduce(builder, REF_ADD, weights, rows);
    if (sink != 0) {
        RefId own = build_unary(builder, REF_EXP, build_exponent(builder, sink, softmax.largest));
        softmax.sum = build_binary(builder, REF_ADD, softmax.sum, own);
    }
    softmax.probabilities = build_binary(builder, REF_DIV, weights, softmax.sum);
    softmax.log_sum =
        build_binary(builder, REF_ADD, softmax.largest, build_unary(builder, REF_LOG, softmax.sum));
    return softmax;
}

static Softmax softmax_with_statistics(Node node, RefId scores) {
    Builder *builder = node.builder;
    Softmax softmax = build_softmax(builder, scores, node_input(node, OF(SOFTMAX_SINK_DESC)));
    bool in_bits = node_integer(node, OF(SOFTMAX_STATS_LOG2)) != 0;
    node_output(node, OF(SOFTMAX_STATS_DESC),
                build_scaled(builder, softmax.log_sum, in_bits ? M_LOG2E : 1));
    node_output(node, OF(SOFTMAX_MAX_DESC), softmax.largest);
    node_output(node, OF(SOFTMAX_SUM_EXP_DESC), softmax.sum);
    return softmax;
}

void lower_softmax(Node node) {
    node_output(node, OF(SOFTMAX_YDESC),
                softmax_with_statistics(node, node_input(node, OF(SOFTMAX_XDESC))).probabilities);
}

// The length of each sequence, which an operation gives directly or as running totals; or 0.
static RefId lengths_of(Node node, int lengths, int totals) {
    Builder *builder = node.builder;
    RefId starts = node_input(node, totals);
    if (starts == 0) {
        return node_input(node, lengths);
    }
    int64_t batch = shape_of(builder, starts).dims[0] - 1;
    RefId ends = build_slice(builder, starts, 0, 1, batch, 1);
    RefType compute_type = builder->compute_type;
    builder->compute_type = REF_INT64;
    RefId result =
        build_binary(builder, REF_SUB, ends, build_slice(builder, starts, 0, 0, batch, 1));
    builder->compute_type = compute_type;
    return result;
}

// With lengths, the diagonal ends at the last query and the last key.
void lower_band_mask(Node node) {
    Builder *builder = node.builder;
    RefId x = node_input(node, OF(DIAGONAL_BAND_MASK_XDESC));
    RefShape shape = shape_of(builder, x);
    builder->compute_type = REF_INT64;
    RefId queries = lengths_of(node, OF(DIAGONAL_BAND_MASK_SEQ_LEN_QDESC),
                               OF(DIAGONAL_BAND_MASK_CU_SEQ_LEN_QDESC));
    RefId keys = lengths_of(node, OF(DIAGONAL_BAND_MASK_SEQ_LEN_KVDESC),
                            OF(DIAGONAL_BAND_MASK_CU_SEQ_LEN_KVDESC));
    RefId left = node_input(node, OF(DIAGONAL_BAND_MASK_LEFT_BOUND_DESC));
    RefId right = node_input(node, OF(DIAGONAL_BAND_MASK_SHIFT_RIGHT_BOUND_DESC));
    int64_t mode = node_integer(node, OF(DIAGONAL_BAND_MASK_COMPARISON_MODE));
    if (shape.rank != 4 || (left != 0 && right != 0) || (queries != 0) != (keys != 0) ||
        mode != (left != 0 ? API_POINTWISE_CMP_GT : API_POINTWISE_CMP_GE)) {
        builder_fail(builder, "there is no reference for this form of a band mask");
    }
    RefId row = build_position(builder, 2, shape.dims[2]);
    RefId column = build_position(builder, 3, shape.dims[3]);
    if (queries != 0) {
        row = build_binary(builder, REF_ADD, row, build_binary(builder, REF_SUB, keys, queries));
    }
    row = right != 0 ? build_binary(builder, REF_ADD, row, right) : row;
    RefId is_seen = left != 0 ? build_binary(builder, REF_GREATER,
                                             build_binary(builder, REF_ADD, column, left), row)
                              : build_binary(builder, REF_AT_LEAST, row, column);
    RefId masked = node_mask_value(node, node_input(node, OF(DIAGONAL_BAND_MASK_BDESC)));
    node_output(node, OF(DIAGONAL_BAND_MASK_YDESC), build_select(builder, is_seen, x, masked));
}

void lower_random(Node node) {
    double lowest = 0;
    double highest = 1;
    int64_t distribution = node_integer(node, API_ATTR_RNG_DISTRIBUTION);
    if (distribution == API_RNG_DISTRIBUTION_UNIFORM) {
        lowest = node_real(node, API_ATTR_RNG_UNIFORM_DIST_MINIMUM, 0);
        highest = node_real(node, API_ATTR_RNG_UNIFORM_DIST_MAXIMUM, 1);
    } else if (distribution == API_RNG_DISTRIBUTION_NORMAL) {
        // A generator of floats cannot reach further than this many standard deviations.
        double reach = 16 * node_real(node, API_ATTR_RNG_NORMAL_DIST_STANDARD_DEVIATION, 1);
        lowest = node_real(node, API_ATTR_RNG_NORMAL_DIST_MEAN, 0) - reach;
        highest = lowest + 2 * reach;
    }
    node_output(node, OF(RNG_YDESC), build_random(node.builder, lowest, highest));
}

typedef struct {
    RefId q, k, v;
    RefId queries, keys; // the lengths, or 0
    RefType type;
} Inputs;

static RefId cached_input(Node node, int tensor, int page_table) {
    RefId value = node_input(node, tensor);
    RefId table = node_input(node, page_table);
    int64_t pages = shape_of(node.builder, table).dims[2];
    int64_t length = ref_min(shape_of(node.builder, value).dims[2], INT32_MAX);
    return table != 0
               ? build_paged_load(node.builder, value, table, ref_min(pages, INT32_MAX) * length)
               : value;
}

static Inputs read_inputs(Node node) {
    Inputs in = {.type = node_type(node, EITHER(node, QDESC))};
    in.q = node_input(node, EITHER(node, QDESC));
    in.k = cached_input(node, EITHER(node, KDESC), OF(SDPA_FWD_PAGE_TABLE_KDESC));
    in.v = cached_input(node, EITHER(node, VDESC), OF(SDPA_FWD_PAGE_TABLE_VDESC));
    in.queries = lengths_of(node, EITHER(node, SEQ_LEN_QDESC), EITHER(node, CU_SEQ_LEN_QDESC));
    in.keys = lengths_of(node, EITHER(node, SEQ_LEN_KVDESC), EITHER(node, CU_SEQ_LEN_KVDESC));
    if (shape_of(node.builder, in.q).rank != 4 ||
        node_tensor(node, OF(SDPA_FWD_BLOCK_MASK_DESC)) != NULL) {
        builder_fail(node.builder, "there is no reference for this form of attention");
    }
    return in;
}

// Where m or n limits it, the product is undefined. `type` is that of its output.
static RefId multiply(Builder *builder, const Inputs *in, RefId a, RefId b, RefType type, RefId m,
                      RefId n, RefId k) {
    return build_limited_matmul(builder, a, b, product_types(in->type, REF_FLOAT, type),
                                (const RefId[]){m, n, k}, NAN);
}

static RefId transposed(Builder *builder, RefId x) {
    return build_swap_axes(builder, x, 2, 3);
}

static RefId mask_past(Builder *builder, RefId scores, int axis, RefId lengths) {
    if (lengths == 0) {
        return scores;
    }
    RefId position = build_position(builder, axis, shape_of(builder, scores).dims[axis]);
    RefId is_inside = build_binary(builder, REF_LESS, position, lengths);
    return build_select(builder, is_inside, scores, build_constant(builder, -INFINITY));
}

static RefId scores_of(Node node, const Inputs *in) {
    Builder *builder = node.builder;
    RefId scores = multiply(builder, in, in->q, transposed(builder, in->k), REF_FLOAT, in->queries,
                            in->keys, 0);
    scores = times_if_given(builder, scores, node_input(node, EITHER(node, SCALEDESC)));
    scores = times_if_given(builder, scores, node_input(node, OF(SDPA_FWD_DESCALE_QDESC)));
    scores = times_if_given(builder, scores, node_input(node, OF(SDPA_FWD_DESCALE_KDESC)));
    if (node_integer(node, EITHER(node, SUBGRAPH)) != 0) {
        tensor_set_value(builder, node_integer(node, EITHER(node, SUBGRAPH_INPUT_UID)), scores);
        scores = node.value_of(builder, node_integer(node, EITHER(node, SUBGRAPH_OUTPUT_UID)));
        builder->compute_type = REF_FLOAT;
    }
    return mask_past(builder, mask_past(builder, scores, 3, in->keys), 2, in->queries);
}

RefId attention_scores(Node node) {
    Inputs in = read_inputs(node);
    return scores_of(node, &in);
}

// What dropout multiplies each probability by, or 0 without dropout.
static RefId dropout_factor(Node node) {
    double probability = node_real(node, EITHER(node, DROPOUT_PROBABILITY), 0);
    return probability > 0 ? build_random(node.builder, 0, 1.001 / (1 - probability)) : 0;
}

static void output_largest(Node node, int attribute, RefId x) {
    if (node_tensor(node, attribute) != NULL) {
        node_output(
            node, attribute,
            build_reduction(node.builder, API_REDUCE_TENSOR_AMAX, x, node_shape(node, attribute)));
    }
}

static Softmax attention_softmax(Node node, RefId scores) {
    for (size_t n = 0; n < node.graph->node_count; n++) {
        Node inner = node;
        inner.node = &node.graph->nodes[n];
        if (inner.node->nesting.parent == node.node->number &&
            inner.node->nesting.attribute == OF(SDPA_FWD_SOFTMAX_DESC)) {
            return softmax_with_statistics(inner, scores);
        }
    }
    Softmax softmax = build_softmax(node.builder, scores, 0);
    node_output(node, OF(SDPA_FWD_STATSDESC), softmax.log_sum);
    return softmax;
}

void lower_attention_forward(Node node) {
    Builder *builder = node.builder;
    Inputs in = read_inputs(node);
    RefId p = attention_softmax(node, scores_of(node, &in)).probabilities;
    p = times_if_given(builder, p, dropout_factor(node));
    output_largest(node, OF(SDPA_FWD_AMAX_SDESC), p);
    p = times_if_given(builder, p, node_input(node, OF(SDPA_FWD_SCALE_SDESC)));
    RefId o = multiply(builder, &in, build_rounded(builder, p, in.type), in.v,
                       node_type(node, OF(SDPA_FWD_ODESC)), in.queries, 0, in.keys);
    o = times_if_given(builder, o, node_input(node, OF(SDPA_FWD_DESCALE_SDESC)));
    o = times_if_given(builder, o, node_input(node, OF(SDPA_FWD_DESCALE_VDESC)));
    output_largest(node, OF(SDPA_FWD_AMAX_ODESC), o);
    node_output(node, OF(SDPA_FWD_ODESC),
                times_if_given(builder, o, node_input(node, OF(SDPA_FWD_SCALE_ODESC))));
}

// The gradient passes unchanged through masks and added biases, but through nothing else.
static bool subgraph_only_masks(Node node) {
    int64_t uid = node_integer(node, OF(SDPA_BWD_SUBGRAPH_OUTPUT_UID));
    for (size_t n = 0; n < node.graph->node_count; n++) {
        Node inner = node;
        inner.node = tensor_producer(node.graph, uid);
        if (inner.node == NULL) {
            break;
        }
        const GraphTensor *x = node_tensor(inner, OF(DIAGONAL_BAND_MASK_XDESC));
        int64_t mode = node_integer(inner, API_ATTR_POINTWISE_MODE);
        if (x == NULL && (mode == API_POINTWISE_ADD || mode == API_POINTWISE_BINARY_SELECT)) {
            x = node_tensor(inner, OF(POINTWISE_XDESC));
        }
        if (x == NULL) {
            return false;
        }
        uid = x->uid;
    }
    return uid == node_integer(node, OF(SDPA_BWD_SUBGRAPH_INPUT_UID));
}

static void output_summed(Node node, int attribute, RefId x) {
    if (node_tensor(node, attribute) != NULL) {
        node_output(node, attribute,
                    build_atomic_sum(node.builder, x, node_shape(node, attribute),
                                     node_type(node, attribute)));
    }
}

void lower_attention_backward(Node node) {
    Builder *builder = node.builder;
    if (node_integer(node, OF(SDPA_BWD_SUBGRAPH)) != 0 && !subgraph_only_masks(node)) {
        builder_fail(builder, "the gradient of its subgraph is not known");
    }
    Inputs in = read_inputs(node);
    RefId d_o = node_input(node, OF(SDPA_BWD_DODDESC));
    RefId log_sum = node_input(node, OF(SDPA_BWD_STATSDESC));
    RefId p = build_unary(builder, REF_EXP, build_exponent(builder, scores_of(node, &in), log_sum));
    RefId dropout = dropout_factor(node);
    RefId d_p =
        multiply(builder, &in, d_o, transposed(builder, in.v), REF_FLOAT, in.queries, in.keys, 0);
    RefId terms = build_binary(builder, REF_MUL, d_o, node_input(node, OF(SDPA_BWD_ODESC)));
    RefId row_sum = build_reduce(builder, REF_ADD, terms, rows_of(builder, terms));
    RefId d_s = build_binary(builder, REF_SUB, times_if_given(builder, d_p, dropout), row_sum);
    d_s = build_binary(builder, REF_MUL, d_s, p);
    output_summed(node, OF(SDPA_BWD_DBIAS_DESC), d_s);
    d_s = times_if_given(builder, d_s, node_input(node, OF(SDPA_BWD_SCALEDESC)));
    p = transposed(builder, times_if_given(builder, p, dropout));
    node_output(node, OF(SDPA_BWD_DQDESC),
                multiply(builder, &in, d_s, in.k, in.type, in.queries, 0, in.keys));
    output_summed(
        node, OF(SDPA_BWD_DKDESC),
        multiply(builder, &in, transposed(builder, d_s), in.q, in.type, in.keys, 0, in.queries));
    output_summed(node, OF(SDPA_BWD_DVDESC),
                  multiply(builder, &in, p, d_o, in.type, in.keys, 0, in.queries));
    if (node_tensor(node, OF(SDPA_BWD_DSINK_DESC)) != NULL) {
        RefId sink = build_exponent(builder, node_input(node, OF(SDPA_BWD_SINK_DESC)), log_sum);
        sink = build_unary(builder, REF_EXP, mask_past(builder, sink, 2, in.queries));
        output_summed(node, OF(SDPA_BWD_DSINK_DESC),
                      build_unary(builder, REF_NEG, build_binary(builder, REF_MUL, sink, row_sum)));
    }
}
