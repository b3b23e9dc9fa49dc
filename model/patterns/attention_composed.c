#include "model/patterns/attention_composed.h"

#include "model/patterns/attention_scores.h"
#include "model/patterns/attention_softmax.h"

// The forward pass multiplies Q by K and P by V. The backward pass multiplies Q by K again and dO
// by V, and has a product for each of dQ, dK and dV.
enum { MOST_PRODUCTS = 5 };

typedef struct {
    const GraphNode *node;
    Wire *a, *b, *c;
    unsigned mark; // on what is computed from `c`
} Product;

typedef struct {
    Product items[MOST_PRODUCTS];
    size_t count;
} Products;

static bool find_products(Wiring *wiring, Products *products) {
    for (size_t n = 0; n < wiring->graph->node_count; n++) {
        const GraphNode *node = &wiring->graph->nodes[n];
        if (!node_has_flag(node, OPERATION_PRODUCT)) {
            continue;
        }
        Product product = {node, wiring_at(wiring, node, API_ATTR_OPERATION_MATMUL_ADESC),
                           wiring_at(wiring, node, API_ATTR_OPERATION_MATMUL_BDESC),
                           wiring_at(wiring, node, API_ATTR_OPERATION_MATMUL_CDESC),
                           1U << products->count};
        if (products->count == MOST_PRODUCTS || product.a == NULL || product.b == NULL ||
            product.c == NULL || product.c->tensor->shape.dims.count < 2) {
            return false;
        }
        products->items[products->count++] = product;
        wiring_mark(wiring, product.c, product.mark);
    }
    return true;
}

// The next product after `previous`, which may be NULL, whose first operand is computed from just
// the products in `marks`, and whose second operand from none.
static const Product *next_product(const Products *products, const Product *previous,
                                   unsigned marks) {
    const Product *end = products->items + products->count;
    const Product *product = previous != NULL ? previous + 1 : products->items;
    while (product < end && (product->a->marks != marks || product->b->marks != 0)) {
        product++;
    }
    return product < end ? product : NULL;
}

static void read_scored_inputs(AttentionMatch *match, const Product *scores) {
    const Wiring *wiring = match->wiring;
    match_input(match, scores->a, ATTENTION_Q);
    match_input(match, scores->b, ATTENTION_K);
    match_name(match, ATTENTION_KEYS, scores->b);
    match_name(match, ATTENTION_PRODUCT, scores->c);
    match_name(match, ATTENTION_Q_LENGTHS,
               wiring_at(wiring, scores->node, API_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC));
    match_name(match, ATTENTION_KV_LENGTHS,
               wiring_at(wiring, scores->node, API_ATTR_OPERATION_MATMUL_GEMM_N_OVERRIDE_DESC));
    match_query_sizes(match, scores->a);
    match->settings.kv_length = wire_dimension(scores->c, -1);
    if (scores->b->tensor->shape.dims.count == 4) {
        match->settings.kv_heads = wire_dimension(scores->b, 1);
    }
}

static bool match_forward(AttentionMatch *match, const Product *scores, const Product *output) {
    read_scored_inputs(match, scores);
    Wire *probabilities = probabilities_read(match, output->a, scores->mark);
    Wire *final_scores = softmax_read(match, probabilities);
    if (final_scores == NULL || !scores_read(match, scores->c, final_scores, scores->mark, false)) {
        return false;
    }
    match_input(match, output->b, ATTENTION_V);
    match_name(match, ATTENTION_VALUES, output->b);
    match_output(match, output->c, ATTENTION_O);
    match->settings.v_head_size = wire_dimension(output->b, -1);
    return true;
}

// The first operation of this mode that reads the tensor, or NULL.
static const GraphNode *reader_of(const Wire *wire, int64_t mode) {
    const Reader *reader = wire != NULL ? wire->readers : NULL;
    while (reader != NULL && node_pointwise_mode(reader->node) != mode) {
        reader = reader->next;
    }
    return reader != NULL ? reader->node : NULL;
}

// dS = P * (dP - softmax_sum). Returns softmax_sum, or NULL if the graph does not compute this.
static Wire *find_softmax_sum(const Wiring *wiring, const Product *dp, unsigned scores_mark) {
    for (size_t n = 0; n < wiring->graph->node_count; n++) {
        const GraphNode *node = &wiring->graph->nodes[n];
        if (node_pointwise_mode(node) != API_POINTWISE_SUB) {
            continue;
        }
        const Wire *x = wiring_input(wiring, node);
        const Wire *difference = wiring_output(wiring, node);
        const GraphNode *times = reader_of(difference, API_POINTWISE_MUL);
        const Wire *p = wiring_other_operand(wiring, times, difference);
        if (x != NULL && (x->marks & dp->mark) != 0 && p != NULL && p->marks == scores_mark) {
            return wiring_other_operand(wiring, node, x);
        }
    }
    return NULL;
}

// softmax_sum is the sum of dO * O in each row, times the factors of dropout and FP8.
static void read_softmax_sum(AttentionMatch *match, Wire *wire) {
    const Wiring *wiring = match->wiring;
    match_name(match, ATTENTION_SOFTMAX_SUM, wire);
    for (size_t left = wiring->graph->node_count; left > 0 && wire != NULL; left--) {
        const GraphNode *node = wire->maker;
        wire = wiring_input(wiring, node);
        if (node_pointwise_mode(node) != API_POINTWISE_MUL) {
            continue;
        }
        Wire *other = wiring_before_views(wiring, wiring_other_operand(wiring, node, wire));
        Wire *first = wiring_before_views(wiring, wire);
        Wire *gradient = match->tensors[ATTENTION_DO];
        if (!wire_is_scalar(other)) {
            Wire *output = other == gradient ? first : other;
            bool has_gradient = first == gradient || other == gradient || match->settings.fp8;
            match_name(match, ATTENTION_O, has_gradient && wire_is_input(output) ? output : NULL);
            return;
        }
        if (other->tensor->by_value || !match->settings.fp8) {
            match_name(match, ATTENTION_DROPOUT_SCALE_INVERSE, other);
        } else if (other != match->tensors[ATTENTION_DESCALE_DO]) {
            match_name(match, ATTENTION_DESCALE_O, other);
        }
    }
}

static void read_fp8_gradient_factors(AttentionMatch *match, const Product *dp, Wire *ds) {
    const Wiring *wiring = match->wiring;
    Wire *wire = dp->c;
    for (int i = 0; i < 2; i++) {
        const GraphNode *node = reader_of(wire, API_POINTWISE_MUL);
        Wire *factor = match_factor(match, node, wire);
        if (factor != NULL && factor != match->tensors[ATTENTION_DESCALE_DO]) {
            match_name(match, i == 0 ? ATTENTION_DESCALE_DO : ATTENTION_DESCALE_V, factor);
        }
        wire = factor != NULL ? wiring_output(wiring, node) : NULL;
    }
    Wire *unscaled = wiring_input(wiring, ds->maker);
    Wire *factor = match_factor(match, ds->maker, unscaled);
    if (unscaled != NULL && factor != NULL && !factor->tensor->by_value) {
        match_name(match, ATTENTION_SCALE_DP, factor);
        match_amax(match, unscaled, ATTENTION_AMAX_DP);
    }
}

// dBias is dS, or its sum over the dimensions that the bias is broadcast along.
static void find_bias_gradient(AttentionMatch *match, unsigned marks) {
    for (size_t t = 0; match->settings.bias && t < match->wiring->graph->tensor_count; t++) {
        Wire *wire = &match->wiring->wires[t];
        if (wire->marks == marks && !wire->tensor->is_virtual &&
            !node_is_reduction(wire->maker, API_REDUCE_TENSOR_AMAX)) {
            match_name(match, ATTENTION_DBIAS, wire);
        }
    }
}

// dSink is a sum of exp(sink - stats) * softmax_sum.
static void find_sink(AttentionMatch *match) {
    const Wiring *wiring = match->wiring;
    const Wire *stats = match->tensors[ATTENTION_STATS];
    for (const Reader *reader = stats->readers; reader != NULL; reader = reader->next) {
        Wire *sink = wiring_input(wiring, reader->node);
        Wire *wire = wiring_output(wiring, reader->node);
        if (node_pointwise_mode(reader->node) != API_POINTWISE_SUB || sink == stats ||
            !wire_is_input(sink) || reader_of(wire, API_POINTWISE_EXP) == NULL) {
            continue;
        }
        for (size_t left = wiring->graph->node_count;
             left > 0 && wire != NULL && wire->readers != NULL; left--) {
            wire = wiring_output(wiring, wire->readers->node);
        }
        match_name(match, ATTENTION_SINK, sink);
        match_name(match, ATTENTION_DSINK, wire != NULL && wire->marks == 0 ? wire : NULL);
        return;
    }
}

// dK is the product of the transposed dS with Q.
static bool is_key_gradient(const AttentionMatch *match, const Product *product) {
    const Wire *given = wiring_before_views(match->wiring, product->b);
    const Wire *queries = match->tensors[ATTENTION_Q];
    const Wire *keys = match->tensors[ATTENTION_K];
    if (queries != keys && (given == queries || given == keys)) {
        return given == queries;
    }
    return node_has_flag(product->a->maker, OPERATION_MOVES_DATA);
}

static bool match_backward(AttentionMatch *match, const Products *products, const Product *scores,
                           const Product *dp) {
    unsigned both = scores->mark | dp->mark;
    const Product *dv = next_product(products, NULL, scores->mark);
    const Product *first = next_product(products, NULL, both);
    const Product *second = first != NULL ? next_product(products, first, both) : NULL;
    Wire *softmax_sum = find_softmax_sum(match->wiring, dp, scores->mark);
    if (dv == NULL || second == NULL || softmax_sum == NULL) {
        return false;
    }
    match->settings.is_backward = true;
    read_scored_inputs(match, scores);
    Wire *probabilities = probabilities_read(match, dv->a, scores->mark);
    if (probabilities == NULL || node_pointwise_mode(probabilities->maker) != API_POINTWISE_EXP ||
        is_key_gradient(match, first) == is_key_gradient(match, second)) {
        return false;
    }
    Wire *exponents = wiring_input(match->wiring, probabilities->maker);
    if (!scores_read(match, scores->c, exponents, scores->mark, true)) {
        return false;
    }
    const Product *dk = is_key_gradient(match, first) ? first : second;
    const Product *dq = dk == first ? second : first;
    match_name(match, ATTENTION_EXPONENTS, exponents);
    match_name(match, ATTENTION_PROBABILITIES, probabilities);
    match_name(match, ATTENTION_DP, dp->c);
    match_name(match, ATTENTION_VALUES, dp->b);
    match_input(match, dp->a, ATTENTION_DO);
    match_input(match, dp->b, ATTENTION_V);
    match_output(match, dq->c, ATTENTION_DQ);
    match_output(match, dk->c, ATTENTION_DK);
    match_output(match, dv->c, ATTENTION_DV);
    if (match->settings.fp8) {
        read_fp8_gradient_factors(match, dp, dq->a);
    }
    read_softmax_sum(match, softmax_sum);
    find_bias_gradient(match, both);
    find_sink(match);
    match->settings.v_head_size = wire_dimension(dp->b, -2);
    return true;
}

bool attention_match_composed(AttentionMatch *match) {
    Products products = {0};
    const Product *first =
        find_products(match->wiring, &products) ? next_product(&products, NULL, 0) : NULL;
    if (first == NULL) {
        return false;
    }
    const Product *second = next_product(&products, first, 0);
    const Product *after_first = next_product(&products, NULL, first->mark);
    if (second == NULL) {
        return products.count == 2 && after_first != NULL &&
               match_forward(match, first, after_first);
    }
    // Of the two products of inputs, only the scores lead to a product by themselves: to dV.
    return after_first != NULL ? match_backward(match, &products, first, second)
                               : match_backward(match, &products, second, first);
}
