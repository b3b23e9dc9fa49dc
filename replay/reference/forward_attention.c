#include "replay/reference/forward_attention.h"

#include "replay/reference/attention.h"
#include "replay/reference/graph.h"

// A graph masks a score by replacing it with -inf, or with a number below this one.
static const double MASKED_SCORE = -1e29;
// O and the stats have to be stored whole, and that may not outlast the time limit for a call.
static const double MOST_PRODUCTS = 2e12;

static const GraphTensor *tensor_of(const Builder *builder, AttentionTensor role) {
    return attention_tensor(builder->values->attention, builder->values->graph, role);
}

// 0 if the attention has no such tensor.
static RefId value_of(Builder *builder, AttentionTensor role) {
    const GraphTensor *tensor = tensor_of(builder, role);
    RefId value = tensor != NULL ? graph_value_of(builder, tensor->uid) : 0;
    builder->compute_type = REF_EXACT;
    return value;
}

static RefId apply_if_given(Builder *builder, RefFunction function, RefId x, AttentionTensor role) {
    RefId operand = value_of(builder, role);
    return operand != 0 ? build_binary(builder, function, x, operand) : x;
}

// A row in which every key is masked gets 0, so that all its probabilities are 0.
static RefId log_sum_exp(Builder *builder, RefId scores) {
    Softmax softmax = build_softmax(builder, scores, value_of(builder, ATTENTION_SINK));
    RefId sees_a_key =
        build_binary(builder, REF_GREATER, softmax.largest, build_constant(builder, MASKED_SCORE));
    return build_select(builder, sees_a_key, softmax.log_sum, build_constant(builder, 0));
}

// A graph that is composed of matmuls reads V transposed.
static RefId values_of(Builder *builder) {
    if (builder->values->attention->operation != 0) {
        return value_of(builder, ATTENTION_V);
    }
    RefId transposed = value_of(builder, ATTENTION_VALUES);
    int last = shape_of(builder, transposed).rank - 1;
    return last >= 1 ? build_swap_axes(builder, transposed, last - 1, last)
                     : builder_fail(builder, "its V is no matrix");
}

// cuDNN's own dropout mask is not known, so O is then the mean over all masks.
static RefId attend(Builder *builder, RefId scores, RefId stats) {
    RefId weights = build_unary(builder, REF_EXP, build_binary(builder, REF_SUB, scores, stats));
    if (builder->values->attention->settings.given_dropout_mask) {
        weights = apply_if_given(builder, REF_MUL, weights, ATTENTION_DROPOUT_MASK);
        weights = apply_if_given(builder, REF_MUL, weights, ATTENTION_DROPOUT_SCALE);
    }
    RefId output = build_matmul(builder, weights, values_of(builder),
                                (ProductTypes){REF_EXACT, REF_DOUBLE, REF_EXACT});
    output = apply_if_given(builder, REF_MUL, output, ATTENTION_DESCALE_V);
    return apply_if_given(builder, REF_DIV, output, ATTENTION_DESCALE_O);
}

static RefId masked_scores(Builder *builder, const GraphTensor *stats) {
    const Graph *graph = builder->values->graph;
    for (const GraphNode *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->number == builder->values->attention->operation && node->number != 0) {
            return attention_scores((Node){builder, graph, node, graph_value_of});
        }
    }
    // With stats of 0, what the graph gives to exp is the masked scores.
    tensor_set_value(builder, stats->uid, build_constant(builder, 0));
    return value_of(builder, ATTENTION_EXPONENTS);
}

void forward_attention(Builder *builder) {
    const GraphTensor *stats = tensor_of(builder, ATTENTION_STATS);
    const GraphTensor *output = tensor_of(builder, ATTENTION_O);
    RefId scores = stats != NULL && !stats->is_virtual ? masked_scores(builder, stats) : 0;
    if (scores == 0) {
        builder_fail(builder, "its graph does not show how the scores are computed");
        return;
    }
    if ((double)shape_elements(shape_of(builder, scores)) *
            (double)builder->values->attention->settings.head_size >
        MOST_PRODUCTS) {
        builder_fail(builder, "that would take too long");
    }
    RefId row_stats = log_sum_exp(builder, scores);
    build_output(builder, tensor_in_buffer(builder, stats), row_stats);
    if (output != NULL && !output->is_virtual) {
        build_output(builder, tensor_in_buffer(builder, output),
                     attend(builder, scores, row_stats));
    }
}
